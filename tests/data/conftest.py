import pytest


@pytest.fixture
def touch(tmp_path):
    """Makes empty files under `tmp_path`, which is enough for an index: it opens no image."""

    def make(*paths):
        for path in paths:
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).touch()
        return tmp_path

    return make


@pytest.fixture
def write(tmp_path):
    """Writes text under `tmp_path` with its line ends as given."""

    def make(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return make

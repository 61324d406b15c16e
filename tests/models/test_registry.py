import subprocess
import sys

import pytest

from vgse.errors import InputError
from vgse.models.registry import make_model


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ezsl", "Did you mean 'eszsl'"),
        ("zzz", "Choose from dap"),
        ("my/model.py:Mine", "module:Class"),
        ("no_such_module:Mine", "No module named"),
        ("vgse.models.classical.dap:Missing", "no attribute 'Missing'"),
        ("pathlib:Path", "not a subclass"),
        ("vgse.models.base:ZeroShotModel", "no arguments"),
    ],
)
def test_a_bad_name_says_why(name, message):
    with pytest.raises(InputError, match=message):
        make_model(name)


def test_listing_models_imports_none_and_classical_ones_need_no_torch():
    code = (
        "import sys; from vgse.models.registry import MODELS, make_model; assert 'sklearn' not in sys.modules;"
        "[make_model(name) for name, path in MODELS.items() if '.vsd.' not in path]; assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from vgse.arrays import unit_rows
from vgse.encoders.text import encode_texts
from vgse.errors import InputError
from vgse.files import cache_folder, content_key, fingerprint
from vgse.shards import Shards


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VGSE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def bert(tmp_path, save_bert):
    return save_bert(tmp_path / "bert")


@pytest.fixture(params=["bert", "siglip"])
def either(request):
    return request.getfixturevalue(request.param)


def set_pooling(folder, mode, kind="sentence_transformers.models.Pooling"):
    modules = [
        {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"},
        {"idx": 1, "name": "1", "path": "1_Pooling", "type": kind},
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"embedding_dimension": 16, "pooling_mode": mode}))


def test_a_sentence_encoder_pools_as_its_files_say_even_after_they_change(bert):
    with torch.no_grad():
        states = transformers.BertModel.from_pretrained(bert)(torch.tensor([[2, 6, 8, 3]])).last_hidden_state[0].numpy()
    for mode, expected in {"mean": states.mean(axis=0), "cls": states[0], "max": states.max(axis=0)}.items():
        set_pooling(bert, mode)
        found = encode_texts(str(bert), ["red bird", "a blue fish ."])[0]
        np.testing.assert_allclose(found, unit_rows(expected), atol=1e-5)


def test_code_in_a_models_folder_is_never_run(bert):
    (bert / "own.py").write_text(f"open({str(bert / 'ran')!r}, 'w')\nclass Pooling: ...")
    set_pooling(bert, "mean", kind="own.Pooling")
    with pytest.raises(InputError, match="cannot load"):
        encode_texts(str(bert), ["red"])
    assert not (bert / "ran").exists()


def test_siglip_reads_lower_case_padded_to_its_window(siglip):
    with torch.no_grad():
        tower = transformers.SiglipModel.from_pretrained(siglip).text_model
        expected = tower(torch.tensor([[2, 6, 8, 3, 0, 0, 0, 0]])).pooler_output.numpy()
    np.testing.assert_allclose(encode_texts(str(siglip), ["Red bird"]), unit_rows(expected), atol=1e-6)


def test_a_long_text_is_the_mean_of_its_pieces_by_length(either):
    pieces = ["a red red bird .", "blue fish ."]
    first, second, whole = encode_texts(str(either), [*pieces, " ".join(pieces)])
    np.testing.assert_allclose(whole, unit_rows(7 * first + 5 * second), atol=1e-5)


@pytest.mark.parametrize("start", ["red bird " * 20, "red" + "d" * 30 + " ", "." * 40])
def test_the_last_word_of_any_long_text_counts(either, start):
    bird, fish = encode_texts(str(either), [start + "bird", start + "fish"])
    assert np.abs(bird - fish).max() > 1e-4


@pytest.mark.parametrize("lost", ["tokenizer*", "tokenizer.json"])
def test_missing_tokenizer_files_are_refused_and_leave_nothing_cached(either, tmp_path, lost):
    whole = shutil.copytree(either, tmp_path / "whole")
    for file in either.glob(lost):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        encode_texts(str(either), ["bird", "fish"])
    shutil.copytree(whole, either, dirs_exist_ok=True)
    assert not np.allclose(*encode_texts(str(either), ["bird", "fish"]))


def test_a_sentence_encoder_without_its_list_of_modules_is_refused(bert):
    (bert / "sentence_bert_config.json").write_text("{}")
    with pytest.raises(InputError, match=r"modules\.json is missing"):
        encode_texts(str(bert), ["bird"])


def test_cut_or_partial_weights_are_refused(siglip):
    file = siglip / "model.safetensors"
    save_file({key: value.clone() for key, value in load_file(file).items() if "text_model.head" not in key}, file)
    with pytest.raises(InputError, match="lacks 2 of"):
        encode_texts(str(siglip), ["bird"])
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot load"):
        encode_texts(str(siglip), ["bird"])


def test_vectors_that_the_first_release_cached_are_not_trusted(bert):
    old = Shards(cache_folder() / "texts" / fingerprint(content_key(bert / "model.safetensors")))
    old.add([fingerprint("bird"), fingerprint("fish")], vectors=np.ones((2, 16), np.float32))
    assert not np.allclose(*encode_texts(str(bert), ["bird", "fish"]))

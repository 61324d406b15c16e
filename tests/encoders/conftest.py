"""Tiny encoders with random weights, saved as Hugging Face would serve them."""

import pytest
import torch
import transformers

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "red", "blue", "bird", "fish", "a", "Red", "##d"]
SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = SMALL | {"vocab_size": len(WORDS), "max_position_embeddings": 8, "pad_token_id": 0}


def save(model, folder):
    model.save_pretrained(folder)
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return folder


@pytest.fixture
def save_bert():
    """Writes a BERT that reads eight tokens into a folder, with weights drawn from a seed."""

    def write(folder, seed=0):
        torch.manual_seed(seed)
        return save(transformers.BertModel(transformers.BertConfig(**TEXT)), folder)

    return write


@pytest.fixture
def siglip(tmp_path):
    """The folder of a SigLIP that reads eight tokens. Like SigLIP 2's, its tokenizer keeps case."""
    torch.manual_seed(0)
    config = transformers.SiglipConfig(text_config=TEXT, vision_config=SMALL | {"image_size": 32})
    return save(transformers.SiglipModel(config), tmp_path / "siglip")

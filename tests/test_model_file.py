"""Model serialization."""

import pytest
from conftest import BACKBONES, get_trained_model, has_same_weights

import kau
from kau.support.arrays import read_arrays, write_arrays
from kau.support.files import write_atomically


@pytest.fixture
def model_path(tmp_path):
    get_trained_model("transe").save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("backbone", [*BACKBONES, "distmult"])
def test_model_file_preserves_weights_labels_options_and_recipe(backbone, tmp_path):
    model = get_trained_model(backbone)
    model.save(tmp_path / "model")
    loaded = kau.load(tmp_path / "model")
    assert has_same_weights(loaded, model)
    assert loaded.history == model.history
    assert (loaded.backbone, loaded.vocabulary, loaded.recipe) == (model.backbone, model.vocabulary, model.recipe)


@pytest.mark.parametrize(
    ("corrupt_content", "message"),
    [
        (lambda content: content[:-100], "truncated"),
        (lambda content: b"a\tb\tc\n", "not a kau model"),
        (lambda content: content[:5000] + bytes([content[5000] ^ 1]) + content[5001:], "checksum"),
        (lambda content: content.replace(b'"version\\": 2', b'"version\\": 3'), "format 3.*upgrade"),
    ],
)
def test_corrupt_or_newer_model_file_is_rejected(corrupt_content, message, model_path):
    model_path.write_bytes(corrupt_content(model_path.read_bytes()))
    with pytest.raises(kau.KauError, match=message):
        kau.load(model_path)


def test_model_load_never_imports_backbone_named_in_file(model_path, capsys):
    arrays, header = read_arrays(model_path, "model", 2)
    write_arrays(model_path, "model", 2, arrays, header | {"backbone": "this"})
    with pytest.raises(kau.KauError, match="unknown backbone 'this'"):
        kau.load(model_path)
    assert not capsys.readouterr().out


def test_failed_write_preserves_old_file_and_removes_temporary(model_path):
    def write_partial_file():
        with write_atomically(model_path) as temporary_path:
            temporary_path.write_bytes(b"half")
            raise OSError(28, "No space left on device")

    before = model_path.read_bytes()
    with pytest.raises(kau.KauError, match="No space left"):
        write_partial_file()
    assert model_path.read_bytes() == before
    assert list(model_path.parent.iterdir()) == [model_path]

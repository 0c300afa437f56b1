"""Model files: a 4PL as JSON, or anything as ONNX."""

from codecs import BOM_UTF8
from pathlib import Path

from occedge.core.estimate import Model
from occedge.errors import InputError
from occedge.models.fourpl import parse_fourpl
from occedge.shipped import MODELS

DEFAULT_MODEL = MODELS / "default.json"
LARGEST_JSON_BYTES = 2**20
LARGEST_ONNX_BYTES = 64 * 2**20


def load_model(path: Path | None = None) -> Model:
    """The model in `path`, or the default one. Raises InputError if the file cannot be used."""
    path = path or DEFAULT_MODEL
    try:
        if path.suffix.lower() == ".onnx":
            from occedge.models.onnx import OnnxModel

            return OnnxModel(_read(path, LARGEST_ONNX_BYTES))
        return parse_fourpl(_read(path, LARGEST_JSON_BYTES).removeprefix(BOM_UTF8))
    except OSError as error:
        raise InputError(f"{path}: cannot read the model: {error.strerror}. Check its path.") from error
    except ValueError as error:
        raise InputError(
            f"{path}: {error} Use a .json or .onnx model from `occedge train`, or leave it out for the default."
        ) from error


def _read(path: Path, most: int) -> bytes:
    with path.open("rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise ValueError(f"a model may be {most // 2**20} MiB at most.")
    return content

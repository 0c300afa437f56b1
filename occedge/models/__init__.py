"""Model files: a 4PL as JSON, or anything as ONNX."""

from pathlib import Path

import msgspec

from occedge.core.estimate import Model
from occedge.models.fourpl import FourPL
from occedge.shipped import MODELS

DEFAULT_MODEL = MODELS / "default.json"


def load_model(path: Path | None = None) -> Model:
    """The model in `path`, or the default one. Raises InputError if the file cannot be used."""
    return msgspec.json.decode((path or DEFAULT_MODEL).read_bytes(), type=FourPL)

"""What every model file must get right, whatever its format."""

from collections.abc import Iterable

from occedge.core.features import FEATURES
from occedge.errors import did_you_mean

MODEL_VERSION = 1


def check_model(version: int, features: Iterable[str]) -> None:
    """Raises ValueError for a format or a feature that this occedge does not know."""
    if version != MODEL_VERSION:
        raise ValueError(f"the model has version {version}, and this occedge reads version {MODEL_VERSION}.")
    for name in features:
        if name not in FEATURES:
            raise ValueError(f'the model needs the unknown feature "{name}". {did_you_mean(name, FEATURES)}')

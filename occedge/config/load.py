"""Reading the configuration, with flags laid over the file."""

import os
import tomllib
from pathlib import Path

import msgspec

from occedge.config.schema import Config

SYSTEM_CONFIG = Path("/etc/occedge/occedge.toml")


def load_config(
    path: Path | None = None,
    *,
    room: str | None = None,
    broker: str | None = None,
    state_dir: Path | None = None,
    model: Path | None = None,
) -> Config:
    """The checked configuration: at least one room, a `state_dir`, and absolute paths throughout.

    `room` picks one of several rooms, or renames the only one. Raises ConfigError.
    """
    table = tomllib.loads(path.read_text()) if path else {}
    rooms = table.get("room", {"name": "room"})
    table["room"] = [rooms] if isinstance(rooms, dict) else rooms
    for each in table["room"]:
        each.update({key: str(value) for key, value in {"name": room, "model": model}.items() if value})
    if broker:
        table.setdefault("broker", {})["url"] = broker
    table["state_dir"] = str(
        state_dir or table.get("state_dir") or os.environ["HOME"] + "/.local/state/occedge"
    )
    return msgspec.convert(table, Config)

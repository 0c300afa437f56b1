"""What tells this node from another with the same room name."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

# The board's serial number tells apart Pis whose cards are copies of one another.
MACHINE_FILES = ("/etc/machine-id", "/sys/firmware/devicetree/base/serial-number")


def node_id(history: Path) -> str:
    """The same after a restart, so that the broker drops the old connection, and it gives nothing away."""
    digest = hashlib.sha256(os.fsencode(f"{os.uname().nodename} {history.resolve()}"))
    for name in MACHINE_FILES:
        with suppress(OSError):
            digest.update(Path(name).read_bytes())
    return digest.hexdigest()[:12]

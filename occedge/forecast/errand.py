"""What the daemon asks of the forecast's child process, and the asking."""

import sys
import threading

import msgspec

from occedge.forecast.days_off import DaysOff
from occedge.forecast.outlook import RuleTexts
from occedge.forecast.slots import Slot

TIMEOUT_S = 600
_ONE_AT_A_TIME = threading.Lock()  # a daemon may have many rooms


class Errand(msgspec.Struct, kw_only=True):
    zone: str
    key: int
    """The present half-hour."""
    slots: dict[int, Slot]
    history: str | None
    """Where to recall the minutes up to `until` from, if they are still wanted."""
    until: float
    extras: tuple[str, ...]
    holidays: str | None


class Answer(msgspec.Struct, kw_only=True):
    recalled: dict[int, Slot] | None = None
    days_off: DaysOff = DaysOff()
    rules: RuleTexts = {}
    problem: str | None = None


def run(errand: bytes) -> Answer | str:
    """Blocks until the child has answered an encoded `Errand`; or gives the reason why it has not."""
    import subprocess

    command = [sys.executable, "-P", "-m", "occedge.forecast.child"]
    try:
        with _ONE_AT_A_TIME:
            child = subprocess.run(command, input=errand, capture_output=True, timeout=TIMEOUT_S, check=True)
        return msgspec.json.decode(child.stdout, type=Answer)
    except subprocess.CalledProcessError as error:
        last_line = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return str(last_line or f"status {error.returncode}")
    except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError) as error:
        return type(error).__name__

"""Simulated inputs of any length."""

from pathlib import Path

from occedge.core.channels import CHANNELS, DAY
from occedge.store.database import Database
from tests.support.reports import simulated_states, write_history


def history_of(state_dir: Path, room: str, *, days: int, until: float, seed: int = 0) -> Path:
    """A simulated meeting room's history, with full-sized states, all of them delivered."""
    first = until // 60 * 60 - days * DAY
    states = simulated_states("meeting", days, seed=seed, capacity=8)
    minutes = ((first + 60 * number, state) for number, state in enumerate(states, 1))
    path = write_history(state_dir, room, minutes, origin="simulated", channels=CHANNELS, volume_m3=60)
    database = Database(path, retention_days=days)
    database.save_cursor(database.last_seq)
    database.close()
    return path

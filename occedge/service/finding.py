"""One line of `occedge doctor`'s report."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from occedge.errors import OccedgeError


class Finding(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    says: str
    """What was seen and, unless all is well, the fix."""


def attempt(subject: str, check: Callable[[], str]) -> Finding:
    """What `check` returns, or the error it raises, so that one failure does not hide the next."""
    try:
        return Finding("ok", subject, check())
    except (OccedgeError, OSError) as error:
        return Finding("FAIL", subject, str(error))

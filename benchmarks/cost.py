"""The CPU time and peak memory of a command, in a process of its own."""

import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a tiny parent stands between.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, status, file=sys.stderr)
"""


class Cost(NamedTuple):
    cpu_s: float
    memory_mib: float
    failure: str | None
    """The command's last words, if it failed."""
    output: bytes


def cost_of(*command: object, given: bytes = b"", keep_output: bool = False) -> Cost:
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
        input=given,
        stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    *notices, figures = done.stderr.decode().splitlines()
    cpu_s, memory_mib, status = map(float, figures.split())
    failure = (notices[-1] if notices else "It failed.") if status else None
    return Cost(cpu_s, memory_mib, failure, done.stdout or b"")


def measure(what: str, *command: object, given: bytes = b"") -> bytes:
    """Print the cost of a command that must succeed, and give its output."""
    cost = cost_of(*command, given=given, keep_output=True)
    if cost.failure:
        sys.exit(f"{what}: {cost.failure}")
    print(f"{what:56}{cost.cpu_s:7.2f} s of CPU{cost.memory_mib:6.0f} MiB", flush=True)
    return cost.output

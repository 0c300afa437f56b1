"""The CPU time, memory and page size of `occedge report` on ever longer simulated histories.

Run it from the checkout, with 4 GB free in the temporary folder:  python -m tests.report.speed
"""

import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from tqdm import tqdm

from occedge.core.channels import CHANNELS
from tests.support.reports import from_monday, simulated_states, write_history

PERIODS = {"a day": 1, "a month": 30, "a year": 365, "ten years": 3650}


def main():
    states = list(simulated_states("meeting", 28, capacity=6))
    before = None
    for period, days in PERIODS.items():
        with tempfile.TemporaryDirectory() as folder:
            minutes = tqdm(islice(cycle(states), 1440 * days), total=1440 * days, disable=None, leave=False)
            write_history(
                folder, "room", from_monday(minutes), origin="simulated", capacity=6, channels=CHANNELS
            )
            page = Path(folder, "page.html")
            command = [sys.executable, "-m", "occedge", "report", folder, "--out", page]
            _, status, used = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
            assert status == 0
            seconds = used.ru_utime + used.ru_stime
            ratio = f", {seconds / before:.1f} times the line above" if before else ""
            sizes = f"{used.ru_maxrss >> 10} MiB, a page of {page.stat().st_size // 1000} kB"
            print(f"{period}: {sizes}, {seconds:.1f} s{ratio}")
            before = seconds


if __name__ == "__main__":
    main()

"""CPU time and peak memory of each command that reads minutes, on simulated rooms of growing length.

    python -m benchmarks.commands [--days 1,30,365,3650] [--only score]

Each runs as a user runs it, in a process of its own, so start-up is included.
"""

import compileall
import csv
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import click
from tabulate import tabulate
from tqdm import tqdm

import occedge
from benchmarks.inputs import history_of
from occedge.core.channels import DAY
from occedge.shipped import MODELS
from occedge.sim.recording import MONDAY, write_recording

LONGEST_HISTORY_DAYS = 400  # the default retention
# A child's peak memory starts from its parent's, so a tiny parent stands between.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, status, file=sys.stderr)
"""
JOBS = {
    "score": "score {recording} --volume 60",
    "score, ONNX": "score {recording} --volume 60 --model {onnx}",
    "evaluate": "evaluate {recording} --volume 60",
    "train --kind 4pl": "train {recording} --kind 4pl --out {folder}/model.json",
    "forecast": "forecast {recording}",
    "report": "report {recording} --out {folder}/page.html",
    "ventilation": "ventilation {recording}",
    "score, history": "score {history}",
    "forecast, history": "forecast {history}",
    "rules, history": "rules {history}",
    "report, history": "report {history} --out {folder}/page.html",
    "export": "export --state-dir {folder}/state --room room --origin simulated",
}


class Cost(NamedTuple):
    cpu_s: float
    memory_mib: float
    status: float

    def __str__(self) -> str:
        return f"{self.cpu_s:.1f} s, {self.memory_mib:.0f} MiB" if not self.status else "refused"


def cost_of(arguments: list[str]) -> Cost:
    command = [sys.executable, "-S", "-c", LAUNCHER, Path(sys.executable).with_name("occedge"), *arguments]
    errors = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True).stderr
    *notices, figures = errors.splitlines()
    cost = Cost(*map(float, figures.split()))
    if cost.status:
        tqdm.write(notices[-1], sys.stderr)
    return cost


def parsing_s(recording: Path) -> float:
    """What the csv module needs to read the file and parse its times and numbers."""
    began = time.process_time()
    with recording.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for moment, *cells in rows:
            datetime.fromisoformat(moment), [float(cell) for cell in cells if cell]
    return time.process_time() - began


def column(folder: Path, days: int, seed: int, jobs: dict[str, str]) -> dict[str, str]:
    recording = write_recording(folder / "room.csv", "meeting", days=days, seed=seed)
    places = {"folder": folder, "recording": recording, "onnx": MODELS / "default.onnx"}
    if days > LONGEST_HISTORY_DAYS:
        jobs = {name: job for name, job in jobs.items() if "{recording}" in job}
    elif any("{recording}" not in job for job in jobs.values()):
        places["history"] = history_of(
            folder / "state", "room", days=days, until=MONDAY + days * DAY, seed=seed
        )
    costs = {
        name: cost_of([word.format(**places) for word in job.split()])
        for name, job in tqdm(jobs.items(), f"{days} days", disable=None, leave=False)
    }
    cells = {name: str(cost) for name, cost in costs.items()}
    if "score" in costs:
        cells["score, over csv's time"] = f"{costs['score'].cpu_s / parsing_s(recording):.0f}"
    return cells


@click.command(help=__doc__)
@click.option("--days", default="1,30,365,3650", show_default=True)
@click.option("--only", multiple=True, type=click.Choice(list(JOBS)))
@click.option("--seed", default=2027, show_default=True)
def main(days: str, only: tuple[str, ...], seed: int) -> None:
    compileall.compile_dir(Path(occedge.__file__).parent, quiet=1)  # as an installed wheel is
    columns = {}
    for length in map(int, days.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            columns[f"{length} days"] = column(Path(folder), length, seed, {n: JOBS[n] for n in only or JOBS})
    names = dict.fromkeys(name for cells in columns.values() for name in cells)
    rows = [[name, *(cells.get(name, "") for cells in columns.values())] for name in names]
    print(tabulate(rows, ["", *columns], tablefmt="github", disable_numparse=True))
    print(f"\n--help: {cost_of(['--help'])}")


if __name__ == "__main__":
    main()

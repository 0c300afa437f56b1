"""The forecast's walk-forward backtest on real rooms, and whether mined rules would improve it.

    python benchmarks/forecast.py ROOMS
    python benchmarks/forecast.py --speed

A room's estimates come from a model fitted without its site. --speed times `occedge forecast`.
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean

import click
from build_models import all_examples, fit_default
from real_rooms import PRESENCE, site_of

from occedge.forecast.backtest import Score, Trial, scores, trials
from occedge.forecast.days_off import DaysOff
from occedge.forecast.model import Forecaster
from occedge.forecast.reasons import Reasons
from occedge.forecast.slots import PER_DAY, Diary
from occedge.forecast.sources import Sources
from occedge.recording import open_recording
from occedge.sim.recording import write_recording

ROOMS = [room for room in PRESENCE if room != "hyderabad-lab"]  # which has only a week of days
HOURS = (1, 4, 24)
RULE_SHARES = (0.1, 0.25, 0.5, 1.0)


def rule_chances(made: Iterable[Trial], known: Diary) -> Iterator[float]:
    """For each trial, the chance by the rules of the days before; the forecast's where no rule applies."""
    day, reasons = None, None
    for trial in made:
        if reasons is None or day != trial.made // PER_DAY:
            day = trial.made // PER_DAY
            reasons = Reasons(known, day, DaysOff())
        vacant, occupied = reasons.strongest(trial.made, trial.about)
        if vacant and (not occupied or vacant.strength >= occupied.strength):
            yield 1 - vacant.strength
        else:
            yield occupied.strength if occupied else trial.forecast


def best_baseline(score: Score) -> float:
    return min(score.persistence, score.time_of_week)


def show_table(title: str, results: dict[str, list[Score]]) -> None:
    print(f"\n{title}: forecast / persistence / time of week (ratio to the better baseline)")
    for room, row in results.items():
        cells = (
            f"{each.hours:2} h {each.forecast:.3f} / {each.persistence:.3f} / {each.time_of_week:.3f} "
            f"({each.ratio:.2f})"
            for each in row
        )
        print(f"  {room:18}", "   ".join(cells))
    show_means("mean ratio", results, results)


def show_means(title: str, results: dict[str, list[Score]], baselines: dict[str, list[Score]]) -> None:
    means = (
        mean(results[room][index].forecast / best_baseline(baselines[room][index]) for room in results)
        for index in range(len(HOURS))
    )
    print(f"  {title:48}", "   ".join(f"{h} h {ratio:.3f}" for h, ratio in zip(HOURS, means, strict=True)))


def accuracy(folder: Path, models: Path) -> None:
    sets = list(all_examples(folder))
    for site in {site_of(room) for room in ROOMS}:
        (models / f"{site}.json").write_bytes(fit_default(sets, site).to_json())
    by_labels: dict[str, list[Score]] = {}
    for title, labels in (("Given past labels", True), ("Given only estimates", False)):
        plain: dict[str, list[Score]] = {}
        mixed: dict[float, dict[str, list[Score]]] = {share: {} for share in RULE_SHARES}
        for room in ROOMS:
            recording = open_recording(folder / f"{room}.csv", zone="UTC")
            model = models / f"{site_of(room)}.json"
            known, truth = Sources(recording, model).diaries(whole=True, labels=labels)
            made = list(trials(Forecaster(), known, truth, HOURS))
            plain[room] = scores(made, truth)
            pairs = list(zip(made, rule_chances(made, known), strict=True))
            for share in RULE_SHARES:
                blend = (t._replace(forecast=t.forecast + share * (rule - t.forecast)) for t, rule in pairs)
                mixed[share][room] = scores(blend, truth)
        show_table(title, plain)
        by_labels = by_labels or plain
        if not labels:
            show_means("mean ratio to baselines that are given labels", plain, by_labels)
        for share in RULE_SHARES:
            show_means(f"mean ratio with {share:.0%} from the rules", mixed[share], plain)


def cpu_s(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "occedge", "forecast", "--timezone", "UTC", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed() -> None:
    print("CPU seconds, on simulated minutes\n days   labels   estimates   backtest")
    with tempfile.TemporaryDirectory() as folder:
        for days in (36.5, 365):
            path = write_recording(Path(folder, "room.csv"), days=days)
            costs = (cpu_s(path, *flags) for flags in ((), ("--estimates",), ("--backtest",)))
            print(f"{days:5}", *(f"{cost:9.1f} " for cost in costs))


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--speed", "timing", is_flag=True, help="Time the command.")
def main(folder: Path | None, timing: bool) -> None:
    if not folder and not timing:
        raise click.UsageError("Give the folder of rooms, or --speed.")
    if folder:
        with tempfile.TemporaryDirectory() as models:
            accuracy(folder, Path(models))
    if timing:
        speed()


if __name__ == "__main__":
    main()

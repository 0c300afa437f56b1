"""Train on the UCI Occupancy Detection training file, and score its two test files through the full core.

python -m benchmarks.uci SAMPLES ROOMS
"""

import argparse
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate
from tqdm import tqdm

from benchmarks.build_models import all_examples, fit_default
from occedge.core.estimate import Model
from occedge.evaluation.compare import compare
from occedge.models import load_model
from occedge.recording import Recording, open_recording
from occedge.training.data import gather
from occedge.training.files import save
from occedge.training.fit import train

RUNS = (  # the kind, the labels per class, and the channels left out
    ("auto", None, ()),
    ("auto", 200, ()),
    ("auto", None, ("light",)),
    ("4pl", None, ()),
    ("forest", None, ()),
    ("knn", None, ()),
    ("mlp", None, ()),
)


def accuracies(model: Model, tests: list[Recording], without: tuple[str, ...] = ()) -> list[float]:
    return [
        100 * compare(test.new_room(model, without=without), test.rows(), ())["occedge"].accuracy
        for test in tests
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samples", type=Path, help="the folder of uci-datatraining.txt and its test files")
    parser.add_argument("rooms", type=Path, help="the folder of real labelled rooms, for the prior")
    arguments = parser.parse_args()
    training, *tests = (
        open_recording(arguments.samples / f"uci-data{name}.txt", zone=UTC)
        for name in ("training", "test", "test2")
    )
    prior = fit_default(all_examples(arguments.rooms), without_site="mons")  # Mons is this very office
    rows = [
        ["No training", "", *accuracies(prior, tests)],
        ["No training, without light", "", *accuracies(prior, tests, ("light",))],
    ]
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        for kind, per_class, without in tqdm(RUNS, leave=False):
            data = gather([training], without=without)
            trained = train(data.per_class(per_class) if per_class else data, prior, kind)
            save(trained, path)
            flags = [f"--kind {kind}", *(f"--without {channel}" for channel in without)]
            flags += [f"--per-class {per_class}"] if per_class else []
            rows.append([" ".join(flags), trained.chosen.kind, *accuracies(load_model(path), tests)])
    print(tabulate(rows, ["Accuracy, %", "Chosen", "datatest", "datatest2"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()

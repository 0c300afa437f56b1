import json
from random import Random

from click.testing import CliRunner

from occedge.cli import main
from occedge.sim.recording import MONDAY
from tests.support.occupants import HABITS, occupant_rows, write_rows, write_twelve
from tests.support.reports import stay, write_history

DAYTIME = (7, 18.5)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, ["ventilation", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def study(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_twelve_occupants_give_back_their_drivers_and_three_profiles(tmp_path):
    found = study(*write_twelve(tmp_path, days=20, hours=DAYTIME), "--plot", tmp_path / "plot.svg")
    for room in found["rooms"]:
        first, score = room["increases"]["drivers"][0], room["increases"]["score"]
        assert first["name"] == HABITS[room["room"].partition("-")[0]]
        assert first["coefficient"] > 0 and first["stability"] >= 0.8
        assert score["average_precision"] > 1.5 * score["chance"]
    assert {each["name"]: each["rooms"] for each in found["profiles"]["profiles"]} == {
        f"driven by {name}": [f"{habit}-{number}" for number in (1, 2, 3, 4)]
        for habit, name in (("stuffy", "stuffy air"), ("warm", "warmth"), ("clock", "the clock"))
    }
    assert "driven by warmth" in (tmp_path / "plot.svg").read_text()


def test_without_a_window_column_events_are_inferred_and_said_to_be(tmp_path):
    rows = occupant_rows("stuffy", seed=1, days=10, hours=DAYTIME)
    path = write_rows(tmp_path / "room.csv", rows, ("co2", "temperature", "occupants"))
    text = run(path, "--plot", tmp_path / "plot.svg").stdout
    assert "inferred from sudden changes in air change rate" in text
    assert "Validation on held-out days" in text
    assert "inferred events" in (tmp_path / "plot.svg").read_text()


def test_a_fan_follows_an_extra_column_that_nobody_named(tmp_path):
    rng, level, outside, rows = Random(0), 0, 15.0, []
    for step in range(8 * 144):
        rows.append({"time": MONDAY + 600 * step, "co2": rng.gauss(600, 20), "Fan level": level, "n": step})
        rows[-1]["Outdoor temperature"] = outside = 15 + 0.9 * (outside - 15) + rng.gauss(0, 2)
        if rng.random() < 0.3:
            level = min(3, level + 1) if outside > 18 else max(0, level - 1) if outside < 13 else level
    path = write_rows(tmp_path / "flat.csv", rows, ("n", "co2", "Fan level", "Outdoor temperature"))
    (room,) = study(path)["rooms"]
    assert room["source"] == "Fan level"
    up, down = (room[side]["drivers"][0] for side in ("increases", "decreases"))
    assert up["name"] == down["name"] == "Outdoor temperature"
    assert up["coefficient"] > 0 > down["coefficient"]


def test_too_few_events_get_a_plain_cannot_tell(tmp_path):
    path = write_rows(tmp_path / "room.csv", occupant_rows("stuffy", seed=1, days=2))
    text = run(path).stdout
    assert text.count("Cannot tell: too few events") == 2
    assert "coefficient" not in text
    assert 'no column "windw"' in run(path, "--events", "windw", status=2).stderr
    assert ".png" in run(path, "--plot", tmp_path / "plot.doc", status=2).stderr


def test_a_state_folder_gives_every_room_and_says_which_are_simulated(tmp_path):
    shut, wide = ({"readings": {"window": level}} for level in (0, 1))
    minutes = stay(8, 9, 1, **shut) + stay(9, 10, 1, **wide)
    write_history(tmp_path, "lab", minutes, channels=["window"], origin="simulated")
    write_history(tmp_path, "dark", stay(8, 9, 1, readings={"light": 0}), channels=["light"])
    text = run(tmp_path).stdout
    assert 'lab (simulated): events from "window"' in text
    assert "1 event on 1 day" in text
    assert "no window or fan that changes, and no CO2" in text
    assert "Profiles: cannot tell" in text


def test_a_real_office_gives_a_validated_result_without_its_frozen_weeks(real_data):
    (room,) = study(real_data / "samples" / "graz-windows.csv", "--timezone", "Europe/Vienna")["rooms"]
    score = room["increases"]["score"]
    assert room["increases"]["drivers"]
    assert score["average_precision"] > 2 * score["chance"]
    assert "frozen" in room["notes"][0]

"""`occedge ventilation`: what drives people to open a window or turn up a fan."""

from pathlib import Path

import click

from occedge.commands import _options, _reading


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_reading.RECORDING)
@click.option(
    "--events",
    metavar="COLUMN",
    help='The column whose rises and falls are the events, or "inferred".  '
    "[default: the window, else a fan, else inferred from CO2]",
)
@click.option(
    "--extra",
    "extras",
    multiple=True,
    metavar="COLUMN",
    help="A further condition, if it is not found by itself. May be repeated.",
)
@click.option("--plot", type=_options.FILE, help="Draw the result too, as a .png, .svg or .pdf file.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the tables.")
@_options.room
@_options.model
@_options.room_kind
@_reading.options
def command(
    files: tuple[Path, ...],
    events: str | None,
    extras: tuple[str, ...],
    plot: Path | None,
    as_json: bool,
    room: str | None,
    model: Path | None,
    room_kind: str | None,
    reading: _reading.Reading,
) -> None:
    """Find what drives people to ventilate.

    Each FILE is a recording or history of one room or occupant; a state folder gives all its rooms. With
    three or more, they are also grouped into profiles.
    """
    import msgspec

    from occedge.errors import InputError
    from occedge.recording.progress import progress
    from occedge.report.request import Request
    from occedge.ventilation import text
    from occedge.ventilation.columns import extras_in
    from occedge.ventilation.profiles import find_profiles
    from occedge.ventilation.study import RoomResult, source_of, study, without_events

    if plot:
        from occedge import plots
        from occedge.ventilation.charts import draw

        plots.check_name(plot)
    request = Request(model=model, kind=room_kind)
    named = [*extras, *([events] if events and events != "inferred" else [])]
    rooms = _rooms(files, every_room=not room and not reading.where)
    results: list[RoomResult] = []
    with progress("Rooms", len(rooms), wanted=len(rooms) > 1) as reach:
        for name, path in rooms:
            try:
                recording = reading.open(path, extras=extras_in(path, named, reading.columns), room=room)
                timeline = request.timeline(recording, _reading.notice, channels=None)
                result = study(timeline, source_of(timeline, events))
            except InputError as error:
                if path in files:
                    raise
                result = without_events(path.name, str(error).rstrip("."))  # one room of many stops no other
            result.room = name or result.room
            if any(each.room == result.room for each in results):
                result.room = str(path)
            results.append(result)
            reach(len(results))
    drivers = {result.room: result.increases.drivers for result in results}
    profiles = find_profiles(drivers) if len(results) > 1 else None
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode({"rooms": results, "profiles": profiles})))
    else:
        click.echo(text.tables(results, profiles))
    if plot:
        plots.save(draw(results, profiles), plot)
        _reading.notice(f"Wrote {plot}")


def _rooms(files: tuple[Path, ...], *, every_room: bool) -> list[tuple[str | None, Path]]:
    """Each recording once, with its name if it is one of a state folder's rooms."""
    from occedge.board.store import stored_rooms
    from occedge.report.ranking import history_of

    rooms: list[tuple[str | None, Path]] = []
    for file in dict.fromkeys(files):
        names = stored_rooms(file) if every_room else []
        rooms += [(name, history_of(file, name)) for name in names] if len(names) > 1 else [(None, file)]
    return rooms

"""`occedge export`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from occedge.commands import _options

if TYPE_CHECKING:
    from occedge.store.layout import Origin


@click.command()
@_options.config
@_options.room
@_options.state_dir
@click.option("--since", metavar="TIME", help='Where to begin: 2026-03-02, "2026-03-02 08:00", or 7d ago.')
@click.option("--until", metavar="TIME", help="Where to end. A date alone means the start of that day.")
@click.option(
    "--origin",
    type=click.Choice(["live", "simulated", "emulated", "replayed"]),
    help="Which of the room's histories.  [default: the first of these that it has]",
)
@click.option("--estimates", is_flag=True, help="Add what the daemon answered at the time.")
@click.option("--out", type=_options.FILE, help="A file to write, in place of standard output.")
def command(
    config: Path | None,
    room: str | None,
    state_dir: Path | None,
    since: str | None,
    until: str | None,
    origin: "Origin | None",
    estimates: bool,
    out: Path | None,
) -> None:
    """Write a room's history as a recording (CSV).

    Times are in the room's zone. It is safe beside the running daemon.
    """
    from occedge.config.load import load_config
    from occedge.daemon.moments import parse_moment
    from occedge.recording.progress import progress
    from occedge.store.export import Export
    from occedge.store.history import find_history, room_facts
    from occedge.zones import zone_named

    if config or not state_dir:
        settings = load_config(config, state_dir=state_dir)
        state_dir = Path(settings.state_dir or "")
        if (
            config
            and room is None
            and len(settings.rooms) == 1
            and (state_dir / settings.rooms[0].name).is_dir()
        ):
            room = settings.rooms[0].name
    path = find_history(state_dir, room, origin)
    if out and out.resolve().is_relative_to(path.parent.resolve()):
        raise click.UsageError(f"--out must lie outside {path.parent}, which holds the history itself.")
    facts = room_facts(path)
    zone = zone_named(facts.zone)
    start = parse_moment("--since", since, zone) if since else None
    end = parse_moment("--until", until, zone) if until else None
    if start is not None and end is not None and start >= end:
        raise click.UsageError("--since must come before --until.")

    export = Export(path, zone, start, end)
    with progress("Exporting", 2 * export.count, wanted=bool(out) or not sys.stdout.isatty()) as reach:
        export.survey(reach)
        with click.open_file(str(out or "-"), "w", encoding="utf-8") as file:
            export.write(file, lambda done: reach(export.count + done), estimates=estimates)
    kind = "" if facts.origin == "live" else f" {facts.origin}"
    click.echo(f"{export.count}{kind} minutes of {facts.name}.", err=True)

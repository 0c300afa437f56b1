"""`occedge demo`: the whole system with no hardware."""

import signal

import click

from occedge.commands.run import SCENARIOS


@click.command()
@click.option(
    "--scenario",
    type=click.Choice(SCENARIOS, case_sensitive=False),
    default="office",
    show_default=True,
    help="The room to simulate.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Picks another day.")
@click.option(
    "--speed",
    type=click.IntRange(min=1),
    default=2000,
    show_default=True,
    metavar="N",
    help="Simulated seconds per second.",
)
def command(scenario: str, seed: int, speed: int) -> None:
    """Watch the real daemon follow a simulated day, with no hardware.

    It brings its own broker, on loopback, and leaves nothing behind.
    """
    from occedge.demo.day import show_day

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the child is stopped too
    show_day(scenario, seed=seed, speed=speed)

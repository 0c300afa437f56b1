"""Trying a broker's settings once."""

import secrets

from occedge.errors import BrokerError
from occedge.mqtt.link import ANSWER_S, Link
from occedge.mqtt.loop import Loop
from occedge.mqtt.settings import BrokerSettings, room_topic


def try_broker(settings: BrokerSettings, room: str) -> str:
    """Connect once, and say how. Raises BrokerError naming the fix.

    It has its own client id and no will, and publishes only to `check`, so a running daemon is undisturbed.
    """
    loop = Loop()
    topic = room_topic(room, "check")
    outcome: list[str | None] = []

    def acknowledged(refusal: str | None) -> None:
        allowed = room_topic(room, "#")
        outcome.append(refusal and f"The broker refused {topic} ({refusal}). Allow {allowed} in its ACL.")

    link: Link = Link(
        loop,
        settings,
        f"occedgecheck{secrets.token_hex(5)}",
        on_up=lambda: link.publish(topic, b"", acknowledged=acknowledged),
        on_down=outcome.append,
    )
    link.connect()
    loop.run_until(lambda: outcome, 3 * ANSWER_S)
    link.hang_up()
    loop.close()
    if fault := outcome[0] if outcome else f"The broker at {link.address} does not answer. See its log.":
        raise BrokerError(fault)
    return f"{link.address}, MQTT {'5' if link.mqtt5 else '3.1.1'}"

"""A teacher that comes from an MQTT topic."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from occedge.daemon.inputs import Input
from occedge.daemon.live import LiveFeed
from occedge.mqtt.payloads import read_value
from occedge.mqtt.settings import InputSettings


class TeacherInput(Input):
    """An extra input is a number, but a teacher speaks like a motion sensor: on or off, when that changes."""

    def __init__(self, feed: LiveFeed, settings: InputSettings, name: str) -> None:
        on_change = replace(settings, channel="motion").reports_changes
        super().__init__(feed, replace(settings, on_change=on_change), name)

    def _take(self, payload: bytes) -> None:
        field = self._settings.field
        with suppress(KeyError, ValueError):  # any other message is judged as it came
            number = read_value(payload, field, binary=True)
            payload = msgspec.json.encode({field: number} if field else number)
        super()._take(payload)

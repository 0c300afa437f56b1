"""A channel that comes from an MQTT topic."""

import logging

from occedge.core.channels import HOUR, channel_named
from occedge.daemon.live import LiveFeed
from occedge.daemon.service import Service
from occedge.mqtt.loop import Timer
from occedge.mqtt.payloads import read_availability, read_value
from occedge.mqtt.settings import InputSettings

log = logging.getLogger(__name__)

# Someone chose this source for this very channel, so it serves before a wired chip's side reading.
RANK = -1
# Battery sensors check in at least daily; Zigbee2MQTT gives them as long.
LONGEST_SILENCE_S = 25 * HOUR


class Input(Service):
    """A retained message is of unknown age, so it counts only where it is still known to hold.

    That is for a sensor that reports changes and says it is online; or, where there is no way to ask,
    for a window or door, which cannot by itself make a room occupied or vacant.
    """

    def __init__(self, feed: LiveFeed, settings: InputSettings, name: str) -> None:
        super().__init__(feed.node)
        self._feed, self._settings, self._name = feed, settings, name
        self._binary = channel_named(settings.channel).binary
        self._fault: str | None = f"no message yet on {settings.topic}"
        self._online: bool | None = None
        self._retained: bytes | None = None
        node, channel = self.node, settings.channel
        self._silence = Timer(node.loop, lambda: self._lose(f"silent for a day on {settings.topic}"))
        node.declare([channel], [channel] if settings.uncalibrated else [])
        node.sources[name] = lambda: self._fault
        node.room.declare(
            name, channel, rank=RANK, step_s=settings.interval_s, on_change=settings.reports_changes
        )
        node.link.inbox.listen(settings.topic, self._hear)
        if settings.availability_topic:
            node.link.inbox.listen(settings.availability_topic, self._hear_availability)

    def disconnected(self) -> None:
        self._online = self._retained = None
        if self._settings.reports_changes and self._fault is None:
            self._lose("no message since the broker was lost")  # a change may be missed meanwhile

    def _hear(self, payload: bytes, retained: bool) -> None:
        settings = self._settings
        self._retained = None
        if not retained:
            self._take(payload)
        elif settings.reports_changes:
            if self._online or (not settings.availability_topic and settings.channel in ("window", "door")):
                self._take(payload)
            elif self._online is None:
                self._retained = payload

    def _hear_availability(self, payload: bytes, _retained: bool) -> None:
        if (online := read_availability(payload)) is None:
            return
        self._online, held, self._retained = online, self._retained, None
        if not online:
            self._lose("its device is offline")
        elif held is not None:
            self._take(held)

    def _take(self, payload: bytes) -> None:
        settings = self._settings
        try:
            value = read_value(payload, settings.field, binary=self._binary)
        except KeyError:  # devices often send only the fields that changed
            if self._fault:
                self._fault = f'messages on {settings.topic} have no field "{settings.field}"'
            return
        except ValueError as error:
            why = f"a message on {settings.topic} was ignored: {error}"
            if settings.reports_changes or self._fault:
                self._lose(why)  # it may have told of a change
            else:
                log.warning("%s: %s.", f"{self.node.name}, {self._name}", why)
            return
        if value is None:
            self._lose("its device has no value")
            return
        if self._binary and settings.inverted:
            value = 1 - value
        self._fault = None
        self._feed.deliver(self._name, {settings.channel: value * settings.scale + settings.offset})
        if settings.reports_changes and not self._online:
            self._silence.start(LONGEST_SILENCE_S)
        else:
            self._silence.cancel()

    def _lose(self, why: str) -> None:
        self._fault = why
        self._feed.deliver(self._name, {self._settings.channel: None})

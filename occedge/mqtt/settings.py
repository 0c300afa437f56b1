"""The `[broker]`, `[home_assistant]` and `[[room.input]]` tables of the configuration."""

from msgspec import Struct


class BrokerSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str = "mqtt://localhost:1883"
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


class HomeAssistantSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    discovery: bool = True
    prefix: str = "homeassistant"


class InputSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    channel: str
    topic: str
    name: str | None = None
    field: str | None = None
    on_change: bool | None = None
    availability_topic: str | None = None

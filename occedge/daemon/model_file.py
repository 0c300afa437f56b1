"""A room's model, loaded again on SIGHUP. A bad file never takes a working model's place."""

import logging
from functools import partial
from pathlib import Path

from occedge.core.estimate import Model
from occedge.daemon.node import Node
from occedge.daemon.service import Service
from occedge.models import load_model
from occedge.mqtt.loop import Action

log = logging.getLogger(__name__)


class ModelFile(Service):
    def __init__(self, node: Node, path: Path | None) -> None:
        super().__init__(node)
        self.path = path

    def reload(self) -> None:
        self.node.loop.in_thread(self._load)

    def _load(self) -> Action:
        try:
            return partial(self._use, load_model(self.path))
        except Exception as error:  # whatever a model's runtime raises, the room goes on
            return partial(self.node.set_problem, "model", f"The earlier model stays in use. {error}")

    def _use(self, model: Model) -> None:
        self.node.room.model = model
        self.node.set_problem("model", None)
        log.info("%s: loaded %s.", self.node.name, self.path or "the default model")

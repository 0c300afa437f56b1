from tests.support.broker import broker
from tests.support.daemon import run, threaded
from tests.support.hardware import brisk, rig

__all__ = ["brisk", "broker", "rig", "run", "threaded"]

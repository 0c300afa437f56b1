from tests.support.broker import broker
from tests.support.daemon import run, threaded

__all__ = ["broker", "run", "threaded"]

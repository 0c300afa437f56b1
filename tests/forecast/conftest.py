from tests.support.broker import broker
from tests.support.daemon import threaded

__all__ = ["broker", "threaded"]

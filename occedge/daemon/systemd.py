"""Telling systemd that the daemon is ready, and that its loop still turns."""

import os
import socket
from contextlib import suppress

from occedge.mqtt.loop import Loop, Timer


def notify(message: str) -> None:
    """As sd_notify(3): one datagram, and nothing at all outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.setblocking(False)
            sock.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def feed_watchdog(loop: Loop) -> None:
    """From the loop that scores, so that systemd restarts a daemon which has stopped scoring."""
    microseconds, pid = os.environ.get("WATCHDOG_USEC", ""), os.environ.get("WATCHDOG_PID")
    if not microseconds.isdecimal() or not int(microseconds) or pid not in (None, str(os.getpid())):
        return

    def feed() -> None:
        notify("WATCHDOG=1")
        timer.start(int(microseconds) / 2e6)

    timer = Timer(loop, feed)
    timer.start(0)

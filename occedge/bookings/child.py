"""The process that fetches and expands one calendar, within limits, and then ends."""

import hashlib
import os
import resource
import signal
import sys
from contextlib import suppress

import msgspec

from occedge.bookings.calendar import MEMORY_BYTES, WALL_S, Answer, Request
from occedge.bookings.fetch import fetch, url_in
from occedge.bookings.sieve import sieve
from occedge.errors import InputError, OccedgeError
from occedge.zones import zone_named


def answer(request: Request) -> Answer:
    def too_slow(*_: object) -> None:
        raise InputError(f"The calendar did not arrive within {request.fetch_s:g} s. Check its server.")

    # A socket's timeout would let a server that drips bytes hold on for ever.
    signal.signal(signal.SIGALRM, too_slow)
    signal.setitimer(signal.ITIMER_REAL, request.fetch_s)
    data = fetch(url_in(request.source) if request.in_file else request.source)
    signal.alarm(WALL_S)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    text = sieve(data, request.start, request.end)
    digest = hashlib.sha256(f"{request.start} {request.end} {request.zone} {text}".encode()).hexdigest()
    if digest == request.known:
        return Answer(digest=digest)
    from occedge.bookings.events import expand

    return Answer(intervals=expand(text, request.start, request.end, zone_named(request.zone)), digest=digest)


def main() -> None:
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=Request)
    os.nice(10)
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: request.cpu_s, resource.RLIMIT_DATA: MEMORY_BYTES}
    for which, limit in limits.items():
        with suppress(ValueError):  # a stricter limit is already in force
            resource.setrlimit(which, (limit, resource.getrlimit(which)[1]))

    try:
        result = answer(request)
    except OccedgeError as error:
        result = Answer(error=str(error))
    except MemoryError:
        result = Answer(error="The calendar needs too much memory. Remove its oldest events.")
    sys.stdout.buffer.write(msgspec.json.encode(result))


if __name__ == "__main__":
    main()

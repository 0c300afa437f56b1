"""Made-up calendars in the manner of Google and Outlook, and a loopback server for them."""

import threading
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

SECRET = "private-5f0c9a"
TITLE = "Redundancy talks"
_uids = count()


def event(*lines, uid=None):
    about = [f"SUMMARY:{TITLE}", "ATTENDEE;CN=Ann:mailto:ann@example.org", "DTSTAMP:20260101T000000Z"]
    return ["BEGIN:VEVENT", f"UID:{uid or next(_uids)}", *about, *lines, "END:VEVENT"]


def meeting(start, end, *lines, day="20260302", uid=None):
    """Times are UTC, as "0900"."""
    return event(f"DTSTART:{day}T{start}00Z", f"DTEND:{day}T{end}00Z", *lines, uid=uid)


def calendar(*parts):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", *(line for part in parts for line in part), "END:VCALENDAR"]
    return "".join(f"{line}\r\n" for line in lines).encode()


def at(text):
    return datetime.fromisoformat(text + "Z").timestamp()


class Server(ThreadingHTTPServer):
    """`pages` holds, by path, bytes, a status with headers, or a function of the handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.path = f"/{SECRET}/basic.ics"
        self.url = f"http://127.0.0.1:{self.server_port}{self.path}"
        self.pages, self.asked = {}, []
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, page):
        self.pages[self.path] = page

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.headers)
        page = self.server.pages.get(self.path, (404, {}))
        with suppress(OSError):
            if callable(page):
                page(self)
                return
            status, headers = (200, {}) if isinstance(page, bytes) else page
            self.send_response(status, self.path)  # as servers that echo the address in their errors
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(page if isinstance(page, bytes) else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as running:
        yield running

"""Samples in, estimates out. Nothing here touches a bus, a clock, a disk or a broker, or looks ahead.

Times are seconds since the Unix epoch.
"""

ROOM_KINDS = ("workplace", "home")

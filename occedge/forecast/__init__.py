"""When a room will be in use: a forecast for each half-hour, learned from the room's own past."""

"""The running daemon: a node per room, fed by sensors, a simulation or a recording, on one loop."""

"""Where a report finds a running explorer."""

LOOPBACK, EXPLORER_PORT = "127.0.0.1", 8765

"""The explorer. Only the files of widgets, the page and the server import Panel."""

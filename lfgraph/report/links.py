"""How a report links to a running explorer."""

from lfgraph.evaluate.methods import Method
from lfgraph.files.own_files import checksum

LOOPBACK, EXPLORER_PORT = "127.0.0.1", 8765


def link_name(method: Method) -> str:
    """What a link calls a folder of maps. It shows no path, and holds under any method name."""
    return checksum(str(method.place).removesuffix("/maps").encode(errors="replace"))[:12]

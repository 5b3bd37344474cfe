"""The frozen backbone and the trained head. Only `files` can be imported without torch."""

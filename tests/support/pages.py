"""A stand-in for the explorer's page, which keeps what Python sends as the real one does."""

import base64
import io
import json
import queue

import numpy as np
from PIL import Image

from lfgraph.report.explorer.pictures import encoded


class Page:
    def __init__(self, explorer):
        self._inbox, self._number, self._parts = queue.Queue(), 0, {}
        self.address, self.answer, self.rows, self.table, self.log = {}, {}, {}, {}, []
        self.session = explorer.start_session(lambda message: self._inbox.put(encoded(message)))

    def __getitem__(self, part):
        """A part of the present state."""
        assert self.is_current(part)
        return self._parts[part]["frame"]

    def is_current(self, part):
        key = self.answer.get("keys", {}).get(part, "")
        return self.answer.get("number") == self._number and self._key_of(part) == key

    def _key_of(self, part):
        return (self.table if part == "table" else self._parts.get(part, {})).get("key")

    def ask(self, changes=None):
        """Change the address, where None removes a key, and wait only for the first answer."""
        address = {**self.address, **(changes or {})}
        self.address = {key: str(value) for key, value in address.items() if value is not None}
        self._number += 1
        self.session.receive({"kind": "state", "number": self._number, "address": self.address})
        return self.until(lambda: self.answer.get("number") == self._number)

    def go(self, changes=None):
        assert self.ask(changes).answer["kind"] == "keys", self.answer
        return self.settled()

    def settled(self):
        return self.until(lambda: all(map(self.is_current, self.answer["keys"].keys() - {"table"})))

    def filled(self):
        return self.until(lambda: self.is_current("table") and "summary" in self.table)

    def reloaded(self):
        keys = self.answer["keys"]
        return self.until(lambda: self.answer["keys"] != keys).settled()

    def reply_to(self, kind, answer=None, **message):
        start = len(self.log)
        self.session.receive({"kind": kind, **message})
        return self.until(
            lambda: self.log[start:] and self.log[-1]["kind"] == (answer or kind)
        ).log[-1]

    def value(self, part, x, y):
        """What pointing at a pixel shows."""
        height, width = self[part]["shape"]
        text = self.reply_to("value", part=part, at=[(x + 0.5) / width, (y + 0.5) / height])["text"]
        return np.array(text.removeprefix(f"x {x}, y {y}: ").split(", "), float).squeeze()

    def scores(self, side="right", field="value"):
        return {cell["heading"]: cell[field] for cell in self[f"{side} scores"]["cells"]}

    def until(self, condition):
        while not condition():
            self.log.append(message := json.loads(self._inbox.get(timeout=120)))
            if message["kind"] in ("keys", "refused"):
                self.answer = message
            elif message["kind"] == "part":
                self._parts[message["part"]] = message
            elif message["kind"] == "rows":
                known = self.rows if message["key"] == self.table.get("key") else {}
                self.table, self.rows = message, known | message.get("rows", {})
        return self


def pixels(frame, field="png"):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(frame[field]))))

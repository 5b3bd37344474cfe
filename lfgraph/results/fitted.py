"""What a cross-validation keeps of each fit, in a folder beside the run's maps."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.results.folder import encoded, read_json
from lfgraph.results.lock import FOLDS

RECORD = "fold.json"
#: For "node.parameter", its value in a fitted graph.
Settings = Mapping[str, Any]


@dataclass(frozen=True)
class FitFolder:
    """The files of one fit, and `fold.json` with its training scenes, key and settings."""

    place: Place

    @classmethod
    def of(cls, run: Place, seed: int, fold: int) -> "FitFolder":
        return cls(run / f"{FOLDS}/seed={seed}/fold={fold}")

    def begin(self, scenes: Iterable[str], study: str) -> None:
        """Empty the folder, so that a fit never takes an earlier one's files for its own."""
        if self.place.files_below() and not (self.place / RECORD).exists():
            raise InputError(f"{self.place} was not written by lfgraph; move it away.")
        (self.place / RECORD).write(encoded({"training_scenes": list(scenes), "study": study}))
        for child in self.place.children(hidden=True):
            if child.name != RECORD:
                child.remove()

    def finish(self, key: str, settings: Settings) -> None:
        """Record a fit. Paths into the folder are kept relative, so that the run can be moved."""
        plain, files = {}, {}
        for setting, value in settings.items():
            if not (isinstance(value, str | os.PathLike) and Place.at(value).exists()):
                plain[setting] = value
                continue
            file = Place.at(value).stat()
            path = str(file).removeprefix(f"{self.place}/")
            files[setting] = {
                "path": path,
                "is_inside": path != str(file),
                "is_text": isinstance(value, str),
                "content": file.content,
            }
        record = read_json(self.place / RECORD) | {"key": key, "settings": plain, "files": files}
        (self.place / RECORD).write(encoded(record))

    def is_of_another(self, study: str) -> bool:
        """Whether it holds a finished fit of a cross-validation with other options."""
        record = read_json(self.place / RECORD)
        return "key" in record and record["study"] != study

    @property
    def key(self) -> str | None:
        """The digest of all that the fit depended on, or None if it is not finished."""
        return read_json(self.place / RECORD).get("key")

    def settings(self) -> Settings | None:
        """Give the parameters of the fitted graph, if the files are as the fit left them."""
        record = read_json(self.place / RECORD)
        if "settings" not in record:
            return None
        settings = dict(record["settings"])
        for setting, stated in record["files"].items():
            file = self.place / stated["path"] if stated["is_inside"] else Place.at(stated["path"])
            if not file.exists() or file.stat().content != stated["content"]:
                return None
            settings[setting] = file.url if stated["is_text"] else Path(file.path)
        return settings

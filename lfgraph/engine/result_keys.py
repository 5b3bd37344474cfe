"""The keys under which a run records its results.

A step's own key holds the paths and stamps of its files, which are cheap and suit a cache. A
result's key holds their content instead, so it is the same wherever the files lie.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lfgraph.core.plan import Plan
from lfgraph.core.steps import Step, name_of, needed
from lfgraph.errors import RunStopped
from lfgraph.files.own_files import checksum
from lfgraph.files.place import Place
from lfgraph.keys.digests import digest
from lfgraph.keys.portable import Portable
from lfgraph.results.sources import FileState, SceneSources, reading_options, state_of
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene


@dataclass
class ResultKeys:
    """Makes the keys of one scene's results, and notes the further files that they depend on.

    Attributes
    ----------
    scene : Scene
    inputs : str
        A digest of the scene's files, and of how they are read.
    edition : str
        A digest of the whole job, on which a step without a definition is taken to depend.
    named : dict
        The files that parameters name, as they were when the run began.
    files : dict
        The files that the results' nodes read, as they are now.
    """

    scene: Scene
    inputs: str
    edition: str
    named: Mapping[str, FileState]
    files: dict[Place, FileState] = field(default_factory=dict)

    def of(self, steps: Mapping[str, Step], products: Mapping[str, str]) -> dict[str, str]:
        """The key of each product, given the key of the step that makes it."""
        keys: dict[str, str] = {}
        for step in needed(steps, steps).values():
            own: Any = self.edition
            if step.definition is not None:
                own = [self._described(part) for part in step.definition]
            earlier = [keys[key] for key in step.inputs]
            keys[step.key] = checksum(repr((name_of(step.key), own, earlier)).encode())
        return {name: checksum(f"{self.inputs}{keys[k]}".encode()) for name, k in products.items()}

    def _described(self, part: Any) -> Any:
        if isinstance(part, str):
            return part
        if isinstance(part, Portable):
            return part.code, [self._named_content(file, part.is_pure) for file in part.files]
        if isinstance(file := getattr(part, "place", None), Place):  # from a `files=` function
            return self.files.setdefault(file, state_of(file, self.named.get(str(file)))).content
        if isinstance(part, Frames):
            for role, frames in self.scene.frames.items():
                if part.fingerprint.startswith(frames.fingerprint):
                    selection = part.fingerprint.removeprefix(frames.fingerprint)
                    return role, selection, part.shape, str(part.dtype)
        return digest(getattr(part, "fingerprint", part))

    def _named_content(self, file: Place, is_pure: bool) -> str:
        before = self.named.get(str(file)) or state_of(file)
        if is_pure:  # any other node may well write to the file that it is given
            now = self.files.setdefault(file, state_of(file, before))
            if now.content != before.content:
                raise RunStopped(
                    f"{file} has changed during the run. Run the same command again: it goes on if "
                    "the file has been put back, and otherwise computes every scene anew."
                )
        return before.content


def digest_of_arrays(scene: Scene) -> str:
    """What stands for the files of a scene that has none."""
    frames = {role: own.fingerprint for role, own in scene.frames.items()}
    return digest(frames, scene.grid)


def scene_content(scene: Scene) -> str:
    """A digest of a scene with its masks, wherever its files lie."""
    if not (scene._capture and scene._capture.folder):
        return digest_of_arrays(scene)
    options = reading_options(scene._found_in and scene._found_in.origin)
    return digest(SceneSources.of(scene._capture, True, {}).digest, options)


def content_key(plan: Plan, name: str) -> str:
    """A key of one output on a scene, and of the scene's masks, wherever their files lie."""
    keys, products = (
        ResultKeys(plan.scene, scene_content(plan.scene), "", {}),
        {name: plan.key(name)},
    )
    return keys.of(plan.steps, products)[name]

"""The interface between the runner and a job, which turns each scene into steps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from lfgraph.core.program import Program
from lfgraph.core.steps import Step, needed
from lfgraph.files.own_files import Contents
from lfgraph.keys.portable import Portable
from lfgraph.scenes.scene import Scene


@dataclass(frozen=True)
class SceneFiles:
    """A product's files, by their path in the output folder, and values for the scene's record."""

    files: Mapping[str, Contents] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    """A scene's plan within a job.

    Attributes
    ----------
    steps : dict
        By their keys.
    products : dict
        For each of the scene's products, the key of the step that gives its `SceneFiles`.
    about : dict
        Fields for the scene's record.
    warnings : sequence of str
    """

    steps: Mapping[str, Step]
    products: Mapping[str, str]
    about: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()

    def undeclared(self, product: str) -> set[str]:
        """The nodes that lead to a product, and are not declared pure."""
        behind = needed(self.steps, [self.products[product]])
        if any(step.definition is None for step in behind.values()):  # it may run any of the others
            behind = dict(self.steps)
        parts = (part for step in behind.values() for part in step.definition or ())
        return {part.name for part in parts if isinstance(part, Portable) and not part.is_pure}


class Job(Protocol):
    """A kind of run, such as maps or ingest. It goes to the workers, with its graphs compiled."""

    @property
    def setup(self) -> Mapping[str, Any]:
        """The job's settings, as JSON values. An output folder holds the results of one setup."""

    @property
    def programs(self) -> Sequence[Program]:
        """The compiled graphs that it runs."""

    @property
    def details(self) -> Any:
        """Further values on which its results depend. They are digested with the code."""

    def entries(self, scenes: Iterable[str]) -> Iterable[str]:
        """The names that it writes at the top of the output folder."""

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        """Plan a scene. `record` has the job's own fields of its last run, or is empty."""

"""The interface between the runner and a job, which turns each scene into steps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from lfgraph.core.program import Program
from lfgraph.core.steps import Step
from lfgraph.files.own_files import Contents
from lfgraph.scenes.scene import Scene


@dataclass(frozen=True)
class SceneFiles:
    """A product's files, by their path in the output folder, and values for the scene's record."""

    files: Mapping[str, Contents] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    """`products` gives the key of each step that returns SceneFiles. The first is the main one."""

    steps: Mapping[str, Step]
    products: Mapping[str, str]
    about: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()

    @property
    def checked(self) -> list[str]:
        """The keys of the impure nodes' steps."""
        return [key for key, step in self.steps.items() if step.is_checked]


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
        """Plan a scene. `record` is that of its last run, or empty."""

"""What the runner asks of a job: the work for one scene, as steps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from lfgraph.core.scene import Scene
from lfgraph.core.steps import Step
from lfgraph.io.place import Place

#: A file's bytes, or a function that writes a store at a place.
Product = bytes | Callable[[Place], None]


@dataclass(frozen=True)
class Delivery:
    """What a scene's last step gives: products by their path in the output folder, and values
    for its record."""

    products: Mapping[str, Product] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    """`last` returns a Delivery. The scene is finished if its record has all of `keys`."""

    steps: Mapping[str, Step]
    last: Step
    keys: Mapping[str, str]
    about: Mapping[str, Any] = field(default_factory=dict)


class Job(Protocol):
    @property
    def setup(self) -> Mapping[str, Any]:
        """What makes this job the same job, as JSON values. A folder holds one setup."""

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        """`record` is that of the scene's last run, or empty."""

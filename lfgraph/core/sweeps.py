"""A graph under every combination of some parameters' values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.scenes.scene import Scene

Combination = tuple[int, ...]  # for each sweep, the index of its value


class Sweep(NamedTuple):
    node: str
    parameter: str
    values: Sequence[Any]


@dataclass(frozen=True)
class Programs:
    """A graph compiled for each combination of swept values. Without sweeps, the only one is ()."""

    programs: Mapping[Combination, Program]
    sweeps: Mapping[str, Sweep]
    size: int

    @property
    def coords(self) -> dict[str, np.ndarray]:
        return {dim: swept_coordinate(sweep.values) for dim, sweep in self.sweeps.items()}

    def plans(self, scene: Scene, is_lazy: bool = True) -> "Plans":
        return Plans(self, scene, is_lazy)


def swept_coordinate(values: Sequence[Any]) -> np.ndarray:
    are_numbers = all(isinstance(value, int | float | np.number) for value in values)
    return np.array(values) if are_numbers else np.fromiter(values, object)


class Plans(dict[Combination, Plan]):
    """A scene's plans, made when they are asked for. They share every step that they can."""

    def __init__(self, programs: Programs, scene: Scene, is_lazy: bool) -> None:
        self.programs, first = programs, next(iter(programs.programs))
        self.first = self[first] = Plan(programs.programs[first], scene, programs.size, is_lazy)

    def __missing__(self, combination: Combination) -> Plan:
        self[combination] = self.first.with_program(self.programs.programs[combination])
        return self[combination]

    def swept_dims(self, name: str) -> tuple[str, ...]:
        """The swept dims on which an output depends, in this scene."""
        sweeps = self.programs.sweeps
        before = self.first.ancestors(name) if sweeps else ()
        return tuple(dim for dim, sweep in sweeps.items() if sweep.node in before)

    def lengths(self, dims: Sequence[str]) -> list[int]:
        return [len(self.programs.sweeps[dim].values) for dim in dims]

    def at(self, indices: Mapping[str, int]) -> Plan:
        return self[tuple(indices.get(dim, 0) for dim in self.programs.sweeps)]

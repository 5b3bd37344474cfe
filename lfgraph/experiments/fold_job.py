"""The job that maps each scene with the graph that was fitted without it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lfgraph.core.program import Program
from lfgraph.core.sweeps import Programs, Sweep
from lfgraph.engine.job import Work
from lfgraph.jobs.maps import MapJob
from lfgraph.jobs.products import PRODUCTS
from lfgraph.scenes.scene import Scene


@dataclass(frozen=True)
class FoldJob:
    """`folds` has each scene's fold, and `fitted` the program of each (seed, fold)."""

    setup: Mapping[str, Any]
    folds: Mapping[str, int]
    seeds: Sequence[int]
    fitted: Mapping[tuple[int, int], Program]
    details: None = None

    @property
    def programs(self) -> list[Program]:
        return list(self.fitted.values())

    def entries(self, scenes: Iterable[str]) -> list[str]:
        return [PRODUCTS["map"].folder]

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        fold, size = self.folds[scene.name], self.setup["size"]
        if len(self.seeds) == 1:
            swept = Programs({(): self.fitted[self.seeds[0], fold]}, {}, size)
        else:
            programs: dict[Any, Program] = {
                (at,): self.fitted[seed, fold] for at, seed in enumerate(self.seeds)
            }
            swept = Programs(programs, {"seed": Sweep("saliency", "seed", self.seeds)}, size)
        work = MapJob(self.setup, swept, {"map": PRODUCTS["map"]}, (), ()).work(scene, {})
        return replace(work, about={**work.about, "fold": fold})

"""A run folder under random steps, against a model of what it must hold."""

import errno
import io
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from scenes import compute, contents, disc, interrupted, load, save, wait_until

import lfgraph
from lfgraph.core.steps import Call
from lfgraph.errors import RunStopped
from lfgraph.files.place import Place
from lfgraph.graphs import scene_graph

NAMES = st.sampled_from("abc")
GAINS = st.sampled_from([0.5, 0.7, 0.9])
TROUBLES = ["interrupt", "open", "move_to", "new input", "new weights"]
OPENINGS = [(True, ("new weights", 1)), (False, ("interrupt", 1)), (True, ("new input", 1))]


def graph_with(weights, power, floor, is_pure):
    """An undeclared node finds its weights in a way that no key can see."""

    @lfgraph.node(pure=is_pure)
    def saliency(depth, *, floor: float = 0.0, weights: Path | None = None):
        gain = float(Path(weights or os.environ["MODEL_WEIGHTS"]).read_text())
        return np.maximum((depth * np.linspace(gain, 1, depth.shape[1])) ** power, floor)

    @lfgraph.node(pure=True)
    def broken(depth):
        raise ValueError("this node always fails")

    os.environ["MODEL_WEIGHTS"] = str(weights)
    graph = scene_graph().add(saliency, broken)
    return graph.set("saliency", floor=floor, weights=weights if is_pure else None)


class RunFolder(RuleBasedStateMachine):
    def __init__(self, client, opening):
        super().__init__()
        self.opening = opening
        self.client, self.scratch = client, Path(tempfile.mkdtemp())
        self.root, self.data_name, self.moves = self.scratch / "0", "set", 0
        self.edit, self.last_run, self.results = (1, 0.0, True), None, set()
        for seed, name in enumerate("abc"):
            self.change_input(name, seed)
        self.change_the_weights(0.5)

    data = property(lambda self: self.root / self.data_name)
    out = property(lambda self: self.root / "out")
    weights = property(lambda self: self.root / "gain.txt")

    def teardown(self):
        shutil.rmtree(self.scratch)

    @initialize()
    def first_runs(self):
        """Random steps seldom change the weights and then disturb a run, so every example does."""
        is_pure, trouble = self.opening
        self.edit = (1, 0.0, is_pure)
        self.run((), (), None, False, None, False)
        self.change_the_weights(0.7)
        self.run((), (), None, False, trouble, False)

    @rule(power=st.integers(1, 2), floor=st.sampled_from([0.0, 0.0, 0.1]))
    def edit_a_node(self, power, floor):
        self.edit = (power, floor, self.edit[2])

    @rule(is_copied=st.booleans())
    def move_everything(self, is_copied):
        current, self.moves = set(lfgraph.open_run(self.out)), self.moves + 1
        target = self.scratch / str(self.moves)
        self.root = Path((shutil.copytree if is_copied else shutil.move)(self.root, target))
        assert set(lfgraph.open_run(self.out)) == current

    @rule()
    def rename_the_data_and_run(self):
        self.moves += 1
        self.data_name = self.data.rename(self.root / f"set{self.moves}").name
        self.run((), (), None, False, None, False) or self.run((), (), None, True, None, False)

    @rule(name=NAMES, seed=st.integers(0, 3))
    def change_input(self, name, seed):
        for role, pixels in zip(("RGB", "depth"), disc(seed, (24, 32)), strict=False):
            save(self.data / role / f"{name}.png", pixels)
        self.inputs = contents(self.data)

    @rule(gain=GAINS)
    def change_the_weights(self, gain):
        self.weights.write_text(str(gain))

    @rule(is_copied=st.booleans())
    def touch_or_copy_the_inputs(self, is_copied):
        current = set(lfgraph.open_run(self.out))
        for file in list(self.data.rglob("*.png")):
            if is_copied:
                os.replace(shutil.copy(file, self.root), file)
            os.utime(file)
        assert set(lfgraph.open_run(self.out)) == current

    @rule(name=NAMES, length=st.sampled_from([0, 60]))
    def break_input(self, name, length):
        file = self.data / f"depth/{name}.png"
        file.write_bytes(file.read_bytes()[:length])
        self.inputs = contents(self.data)

    @rule(name=st.sampled_from("bc"))
    def remove_input(self, name):
        (self.data / f"RGB/{name}.png").unlink(missing_ok=True)
        self.inputs = contents(self.data)

    @rule(
        keep=st.sampled_from([(), (), ("depth",), ("broken",)]),
        write=st.sampled_from([(), ("mask",), ("cutout",)]),
        shard=st.sampled_from([None, None, (0, 2), (1, 2)]),
        force=st.booleans(),
        trouble=st.none() | st.tuples(st.sampled_from(TROUBLES), st.integers(0, 2)),
        as_scenes=st.booleans(),
        gain=GAINS,
    )
    def run_again(self, keep, write, shard, force, trouble, as_scenes, gain):
        self.change_the_weights(gain)
        self.run(keep, write, shard, force, trouble, as_scenes)

    def run(self, keep, write, shard, force, trouble, as_scenes):
        """Return whether the run took the folder."""
        is_pure, gain = self.edit[2], self.weights.read_text()
        options = {"keep": keep, "write": write, "shard": shard if is_pure else None}
        options |= {"force": force, "client": self.client, "progress": False}
        inputs = self.data
        with suppress(lfgraph.InputError):
            inputs = list(lfgraph.open_dataset(self.data).values()) if as_scenes else inputs
        with ExitStack() as stack:
            if trouble:
                stack.enter_context(self.troubled(*trouble))
            try:
                lfgraph.run_dataset(
                    graph_with(self.weights, *self.edit), inputs, self.out, **options
                )
            except KeyboardInterrupt:
                pass
            except RunStopped as error:
                assert "gain.txt has changed" in str(error)
                wait_until(lambda: not any(self.client.processing().values()))
            except lfgraph.InputError as error:
                assert "--force" in str(error) and not force
                return False
        self.last_run = (gain, self.edit)
        return True

    def troubled(self, kind, count):
        if kind == "interrupt":
            return interrupted(after=count)
        if kind == "new input":
            return self.meddling("depth", count, lambda: self.change_inputs(count + 4))
        if kind == "new weights" and self.edit[2]:  # no one can know of an undeclared node's
            return self.meddling("saliency", count, lambda: self.change_the_weights(count / 10))
        return self.failing(kind, count) if kind in ("open", "move_to") else ExitStack()

    def change_inputs(self, seed):
        for file in self.data.glob("RGB/*.png"):
            self.change_input(file.stem, seed)

    def meddling(self, node, allowed, change):
        """Something changes in the middle of a run, just before one call of a node."""
        original, calls = Call.__call__, iter(range(999))

        def call(step, *values):
            if step.name == node and next(calls) == allowed:
                change()
            return original(step, *values)

        return mock.patch.object(Call, "__call__", call)

    def failing(self, method, allowed):
        """Reading an input, or putting a result in place, fails after a few times."""
        original, calls = getattr(Place, method), iter(range(999))

        def flaky(place, *rest):
            is_hit = "/set" in place.path if method == "open" else "/records/" not in rest[0].path
            if is_hit and "run.json" not in str(rest) and next(calls) >= allowed:
                raise OSError(errno.EIO, "Input/output error")
            return original(place, *rest)

        return mock.patch.object(Place, method, flaky)

    @invariant()
    def no_input_has_changed(self):
        assert contents(self.data) == self.inputs

    @invariant()
    def no_result_is_lost(self):
        there = {p for p in contents(self.out) if p.endswith((".png", ".zarr/zarr.json"))}
        assert there >= self.results
        self.results = there

    @invariant()
    def what_is_current_is_right(self):
        run, scenes = lfgraph.open_run(self.out), lfgraph.open_dataset(self.data)
        gain, edit = self.last_run
        (self.scratch / "then.txt").write_text(gain)
        graph = graph_with(self.scratch / "then.txt", *edit)
        asked = {output for name in run for output in run.records[name]["outputs"]}
        for name, result in run.items():
            saliency, depth, picture = compute(graph, scenes[name], "saliency", "depth", "picture")
            assert "keep depth" not in asked or "depth" in result or name in run.failures
            assert np.abs(result["saliency"].values - saliency).max() < 0.51 / 255
            assert "depth" not in result or np.array_equal(result["depth"], depth)
            if "cutout" in run.records[name]["written"]:
                cutout = load(io.BytesIO((self.out / f"cutouts/{name}.png").read_bytes()))
                inside = cutout[..., 3] == 255
                assert np.array_equal(cutout[inside, :3], picture[inside])
                assert np.all(depth[inside] > 0.5)


@pytest.mark.parametrize("opening", OPENINGS)
def test_no_step_loses_or_confuses_anything(client, monkeypatch, opening):
    monkeypatch.setenv("MODEL_WEIGHTS", "")
    chosen = settings(max_examples=4, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(lambda: RunFolder(client, opening), settings=chosen)

"""A run folder under random steps, against a model of what it must hold."""

import errno
import io
import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from scenes import compute, contents, disc, interrupted, load, save

import lfgraph
from lfgraph.files.place import Place
from lfgraph.graphs import scene_graph

NAMES = st.sampled_from("abc")


def gain_file(database):
    with closing(sqlite3.connect(database)) as connection:
        return Path(connection.execute("select path from weights").fetchone()[0])


def graph_with(database, power, size):
    def saliency(depth, *, floor: float = 0.0):
        ramp = np.linspace(float(gain_file(database).read_text()), 1, depth.shape[1])
        return np.maximum((depth * ramp) ** power, floor)

    def broken(depth):
        raise ValueError("this node always fails")

    return scene_graph().add(saliency, broken).set("saliency", floor=size)


class RunFolder(RuleBasedStateMachine):
    def __init__(self, client):
        super().__init__()
        self.client, self.root = client, Path(tempfile.mkdtemp())
        self.data, self.out = self.root / "set", self.root / "out"
        self.edit, self.last_run, self.results = (1, 0.0), None, set()
        self.database, self.gain = str(self.root / "settings.db"), 0.5
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute("create table weights as select ? as path", [str(self.root / "w")])
        for seed, name in enumerate("abc"):
            self.change_input(name, seed)

    def teardown(self):
        shutil.rmtree(self.root)

    @initialize()
    def first_run(self):
        self.run((), (), None, False, None, False)

    @rule(power=st.integers(1, 3), floor=st.sampled_from([0.0, 0.0, 0.1]))
    def edit_a_node(self, power, floor):
        self.edit = (power, floor)

    @rule(name=NAMES, seed=st.integers(0, 3))
    def change_input(self, name, seed):
        for role, pixels in zip(("RGB", "depth"), disc(seed, (24, 32)), strict=False):
            save(self.data / role / f"{name}.png", pixels)
        self.inputs = contents(self.data)

    @rule(gain=st.sampled_from([0.5, 0.7, 0.9]))
    def change_the_weights(self, gain):
        """They reach their file as the next run starts, since until then no one can know."""
        self.gain = gain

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
        trouble=st.none()
        | st.tuples(st.sampled_from(["interrupt", "open", "move_to"]), st.integers(0, 2)),
        as_scenes=st.booleans(),
    )
    def run(self, keep, write, shard, force, trouble, as_scenes):
        options = {"keep": keep, "write": write, "shard": shard or (0, 1), "force": force}
        inputs, weights = self.data, gain_file(self.database)
        with suppress(lfgraph.InputError):
            inputs = list(lfgraph.open_dataset(self.data).values()) if as_scenes else inputs
        before = weights.read_text() if weights.exists() else ""
        weights.write_text(str(self.gain))
        with ExitStack() as stack:
            if trouble and trouble[0] == "interrupt":
                stack.enter_context(interrupted(after=trouble[1]))
            elif trouble:
                stack.enter_context(self.failing(*trouble))
            try:
                with suppress(KeyboardInterrupt):
                    graph = graph_with(self.database, *self.edit)
                    lfgraph.run_dataset(
                        graph, inputs, self.out, client=self.client, progress=False, **options
                    )
            except lfgraph.InputError as error:
                assert "--force" in str(error) and not force
                weights.write_text(before)
            else:
                self.last_run = self.edit

    def failing(self, method, allowed):
        """Reading an input, or putting a result in place, fails after a few times."""
        original, calls = getattr(Place, method), iter(range(999))

        def flaky(place, *rest):
            is_hit = "/set/" in place.path if method == "open" else "/records/" not in rest[0].path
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
        for name, result in run.items():
            saliency, depth, picture = compute(
                graph_with(self.database, *self.last_run),
                scenes[name],
                "saliency",
                "depth",
                "picture",
            )
            assert np.abs(result["saliency"].values - saliency).max() < 0.51 / 255
            assert "depth" not in result or np.array_equal(result["depth"], depth)
            if "cutout" in run.records[name]["written"]:
                cutout = load(io.BytesIO((self.out / f"cutouts/{name}.png").read_bytes()))
                inside = cutout[..., 3] == 255
                assert np.array_equal(cutout[inside, :3], picture[inside])
                assert np.all(depth[inside] > 0.5)


def test_no_step_loses_or_confuses_anything(client):
    chosen = settings(max_examples=20, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(lambda: RunFolder(client), settings=chosen)

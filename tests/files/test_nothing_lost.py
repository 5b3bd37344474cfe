"""No command costs an input, a finished result, or a file that it did not write."""

import errno
import os
import shutil

import pytest
from scenes import cli, contents, disc, maps_of, save, write_views

import lfgraph
from lfgraph import InputError, open_run
from lfgraph.files.place import Place
from lfgraph.graphs import multicue
from lfgraph.recipes.recipe import Recipe


@pytest.fixture
def stores(where, rgbd, tmp_path):
    lfgraph.ingest(rgbd, tmp_path / "stores", **where)
    return tmp_path / "stores"


@pytest.mark.parametrize("command", ["run", "ingest", "tune"])
def test_stores_are_not_replaced_by_what_reads_them(stores, command):
    before = contents(stores)
    result = cli(command, stores, "--out", stores, "--force")
    assert result.exit_code == 2 and "choose another --out" in result.stderr
    assert contents(stores) == before


def test_a_run_does_not_replace_results_that_it_reads(run, rgbd, out, tmp_path):
    run(write=["cutout"])
    before = contents(out)
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/a.png").symlink_to(out / "maps/s1.png")
    for options in (
        {"inputs": out / "cutouts"},
        {"inputs": tmp_path / "linked"},
        {"inputs": lfgraph.open_scene(out / "maps/s0.png")},
        {"inputs": lfgraph.open_dataset(rgbd, folders={"depth": out / "maps"})},
        {"graph": Recipe("stereo", color_model=str(out))},
    ):
        with pytest.raises(InputError, match="is read by this command"):
            run(force=True, **options)
    assert contents(out) == before


def test_tune_keeps_the_parameter_file_that_it_reads(where, rgbd, out):
    lfgraph.tune("multicue", rgbd, out, trials=2, **where)
    result = cli("tune", rgbd, "--out", out, "--params", out / "params.json", "--force")
    assert result.exit_code == 2 and "is read by this command" in result.stderr


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("fault", ["empty", "truncated", "grid", "unreadable"])
def test_a_failed_read_keeps_the_results(run, where, rgbd, out, stores, monkeypatch, fault, force):
    run()
    before, file = (maps_of(out), contents(stores / "s2.zarr")), rgbd / "RGB/s2.png"
    good, scenes = file.read_bytes(), rgbd
    with monkeypatch.context() as patched:
        if fault == "grid":
            scenes = lfgraph.open_dataset(rgbd, layout="tiles", grid="7x7")
        elif fault == "unreadable":
            opened = Place.open

            def failing(self):
                if self.path == str(file):
                    raise OSError(errno.EIO, os.strerror(errno.EIO))
                return opened(self)

            patched.setattr(Place, "open", failing)
        else:
            file.write_bytes(good[: 300 * (fault == "truncated")])
        assert "s2" in run(inputs=scenes, force=force).failed
        assert "s2" in lfgraph.ingest(scenes, stores, force=force, **where).failed
    assert (maps_of(out), contents(stores / "s2.zarr")) == before
    assert open_run(out).not_current["s2"].startswith("failed") and open_run(out).stored("s2")
    file.write_bytes(good)
    assert not run().failed and maps_of(out) == before[0] and len(open_run(out)) == 4


def test_keeping_a_node_that_raises_costs_no_map(run, out):
    def broken(depth):
        raise ValueError("no")

    graph = multicue().add(broken)
    run(graph)
    before = maps_of(out)
    assert len(run(graph, keep=["broken"]).failed) == 4
    assert maps_of(out) == before and len(open_run(out)) == len(open_run(out).failures) == 4
    assert len(run(graph).skipped) == 4 and not open_run(out).failures


def test_a_forced_run_that_fails_can_be_taken_back(run, out):
    def broken(depth):
        raise ValueError("no")

    run()
    assert len(run(multicue().add_cue(broken, 1), force=True).failed) == 4
    with pytest.raises(InputError, match="--force"):
        run("ft")
    assert len(run().skipped) == 4 and len(open_run(out)) == 4


def test_a_result_that_someone_changed_is_set_aside(run, out):
    run()
    before, retouched = maps_of(out), save(out / "maps/s1.png", disc(5)[1]).read_bytes()
    assert open_run(out).not_current == {"s1": "outdated: maps/s1.png is altered"}
    assert run().computed == ["s1"] and maps_of(out) == before
    assert [file.read_bytes() for file in out.glob("altered/*/maps/s1.png")] == [retouched]


def test_a_store_that_cannot_be_moved_in_leaves_the_old_one(where, rgbd, stores, monkeypatch):
    before, move = contents(stores / "s0.zarr"), Place.move_to

    def failing(self, target):
        if self.name.endswith(".part") and target.suffix == ".zarr":
            raise OSError(errno.EIO, "broken")
        move(self, target)

    save(rgbd / "GT/s0.png", disc(3)[2])
    monkeypatch.setattr(Place, "move_to", failing)
    assert list(lfgraph.ingest(rgbd, stores, **where).failed) == ["s0"]
    assert contents(stores / "s0.zarr") == before


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("show {0}/RGB/s0.png --out {0}/RGB/s0.png", "RGB/s0.png"),
        ("show {0} --scene s0 --out {0}/RGB/s1.png", "RGB/s1.png"),
        ("locations {0}/GT --out {0}/GT/s0.png", "GT/s0.png"),
        ("report {0}/GT --masks {0}/GT --out {0}", "report.html"),
        ("report {0}/GT --masks {0}/GT --out {0}", "report_pr_curve.pdf"),
        ("graph multicue --out {0}/a.svg", "a.svg"),
        ("demo --graph ft --out {0}", "demo-map.png"),
    ],
)
def test_a_users_file_is_not_replaced(rgbd, command, file):
    if not (rgbd / file).exists():
        (rgbd / file).write_text("mine")
    before = (rgbd / file).read_bytes()
    assert cli(*command.format(rgbd).split()).exit_code == 2
    assert (rgbd / file).read_bytes() == before


def test_our_own_file_is_replaced_until_it_is_edited_or_read(rgbd, tmp_path):
    sheet = tmp_path / "sheet.png"
    show = ("show", rgbd, "--scene", "s0", "--graph", "ft", "--out", sheet)
    assert cli(*show).exit_code == cli(*show).exit_code == 0
    assert "is read by" in cli("show", sheet, "--out", sheet).stderr
    save(sheet, disc(0)[0])
    assert "changed since" in cli(*show).stderr


def test_our_outputs_are_no_scenes(where, small, tmp_path):
    root = write_views(tmp_path / "sc/a", small.views[:2, :3]).parent
    save(root / "b.png", disc(0)[0])
    for computed in (2, 0):
        assert len(lfgraph.ingest(root, root / "stores", **where).computed) == computed
    lfgraph.run_dataset("ft", root, root / "out", write=["cutout"], **where)
    lfgraph.write_report(root / "out", root / "report", masks=root / "out/maps")
    lfgraph.show(lfgraph.open_scene(root / "b.png"), "ft", root)
    assert set(lfgraph.open_dataset(root)) == {"a", "b"}
    shutil.rmtree(root / "a"), (root / "b.png").unlink()
    assert set(lfgraph.open_dataset(root)) == {"a", "b"}  # the stores are now all that is left

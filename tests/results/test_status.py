"""Every reader of a run has one idea of what is current."""

import json
import os
import re
import shutil
import zipfile
from contextlib import suppress

import pytest
from scenes import cli, disc, interrupted, save, write_rgbd_set

import lfgraph
from lfgraph import open_run
from lfgraph.errors import RunStopped
from lfgraph.graphs import multicue


def steeper(power):
    @lfgraph.node(pure=True)
    def cue(depth):
        return depth**power

    return multicue().add_cue(cue, 0.3)


def judged(out, *more):
    """What is not current, after checking that run.json, open_run, eval and report agree."""
    run = open_run(out)
    statuses = {name: record["status"] for name, record in run.records.items()}
    summary = json.loads((out / "run.json").read_text())["scenes"]
    assert {name: line["status"] for name, line in summary.items()} == statuses
    others = {name: status for name, status in statuses.items() if status != "done"}
    scored, report = (
        cli("eval", out, "--json", *more),
        cli("report", out, "--out", out / "report", *more),
    )
    assert set(json.loads(scored.stdout)["methods"]["out"]["scenes"]) == set(run)
    for name, status in others.items():
        own_reason = rf"\b{name}(, \w+)* (is|are) {status}"
        assert all(re.search(own_reason, result.stderr) for result in (scored, report))
    assert scored.exit_code == report.exit_code == bool(set(others.values()) - {"removed"})
    return others


def test_after_an_edit_what_was_not_reached_is_pending(run, out):
    run(steeper(2))
    with interrupted(after=2), pytest.raises(KeyboardInterrupt):
        run(steeper(3))
    assert judged(out) == {"s2": "pending", "s3": "pending"}
    assert sorted(run(steeper(3)).computed) == ["s2", "s3"] and not judged(out)


def test_failed_scenes_and_those_of_no_shard(run, rgbd, out):
    (rgbd / "RGB/s2.png").write_bytes(b"")
    run(shard=(0, 2))
    assert judged(out) == {"s1": "pending", "s2": "failed", "s3": "pending"}


def test_a_scene_that_left_the_data_set(run, rgbd, out):
    run()
    (rgbd / "RGB/s1.png").unlink()
    assert "s1" not in open_run(out)
    assert not run().computed and judged(out) == {"s1": "removed"}
    shutil.move(rgbd, rgbd.with_name("elsewhere"))  # the rest cannot be checked, and so stand
    assert judged(out, "--masks", rgbd.with_name("elsewhere")) == {"s1": "removed"}


def test_a_changed_input_outdates_its_scene_and_a_changed_mask_does_not(run, rgbd, out):
    run()
    save(rgbd / "depth/s1.png", disc(7)[1]), save(rgbd / "GT/s2.png", disc(7)[2])
    assert open_run(out).not_current == {"s1": "outdated: its input has changed"}
    run(inputs=lfgraph.open_dataset(rgbd, scenes=["s0"]))
    assert judged(out) == {"s1": "outdated"}


def test_runs_on_different_data_sets_are_not_compared(run, where, rgbd, out, tmp_path):
    other = write_rgbd_set(tmp_path / "other", 4, ["s3", "s2", "s1", "s0"])
    lfgraph.ingest(rgbd, tmp_path / "stores", **where)
    run("ft"), run("ft", other, tmp_path / "b"), run("sr", tmp_path / "stores", tmp_path / "c")
    for masks in ((), ("--masks", rgbd)):
        result = cli("eval", out, tmp_path / "b", *masks)
        assert result.exit_code == 2 and "different data sets" in result.stderr
    assert cli("eval", out, tmp_path / "c").exit_code == 0


def test_tune_waits_for_the_shard_that_has_not_seen_an_edit(where, rgbd, out):
    lfgraph.tune(steeper(2), rgbd, out, trials=2, **where)
    before = (out / "params.json").stat().st_mtime_ns
    with pytest.raises(RunStopped, match="s1, s3 are pending"):
        lfgraph.tune(steeper(3), rgbd, out, trials=2, shard=(0, 2), **where)
    assert (out / "params.json").stat().st_mtime_ns == before
    assert not lfgraph.tune(steeper(3), rgbd, out, trials=2, shard=(1, 2), **where).failed


def test_swapped_files_of_one_size_and_time(run, tmp_path):
    files = [save(tmp_path / f"in/{name}.bmp", disc(n)[0]) for n, name in enumerate("ab")]
    for file in files:
        os.utime(file, (1e9, 1e9))
    run("ft", tmp_path / "in")
    for old, new in ((0, 2), (1, 0), (2, 1)):
        os.rename(*([*files, tmp_path / "spare"][index] for index in (old, new)))
    assert len(run("ft", tmp_path / "in").computed) == 2


def zipped(path, first):
    with zipfile.ZipFile(path, "w") as archive:
        for index in range(2):
            for role, pixels in zip(("RGB", "depth", "GT"), disc(first * index), strict=True):
                data = save(path.with_suffix(".bmp"), pixels).read_bytes()
                archive.writestr(zipfile.ZipInfo(f"set/{role}/s{index}.bmp"), data)


def test_a_zip_is_known_by_its_whole_url_and_its_checksums(run, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zipped(tmp_path / "a.zip", 1), zipped(tmp_path / "b.zip", 1)
    run(inputs="zip://set::a.zip")
    zipped(tmp_path / "a.zip", 2)
    assert run(inputs="zip://set::a.zip").computed == ["s1"]
    with pytest.raises(lfgraph.InputError, match=r"from zip://set::.*a\.zip"):
        run(inputs="zip://set::b.zip")
    monkeypatch.chdir("/")
    assert not judged(out) and open_run(out).replay("s0")["depth"].max() == 1


def test_a_file_on_a_server_that_changes_within_a_second(run, server, tmp_path):
    for seed in range(2):
        os.utime(save(tmp_path / "served/a.bmp", disc(seed)[0]), (1e9, 1e9))
        assert run("ft", f"http://{server}/a.bmp").computed == ["a"]
    assert run("ft", f"http://{server}/a.bmp").skipped == ["a"]


@pytest.mark.parametrize("name", ["a.bmp", "missing.bmp", "broken.bmp", ""])
@pytest.mark.parametrize(
    "url", ["http://user:hunter2@{}/{}", "http://{}/{}?X-Amz-Signature=hunter2"]
)
def test_a_secret_is_in_no_file_or_message(client, server, out, tmp_path, url, name):
    save(tmp_path / "served/a.bmp", disc(0)[0])
    (tmp_path / "served/broken.bmp").write_bytes(b"BM")
    url, address = url.format(server, name), client.scheduler.address
    printed = [
        cli("run", url, "--graph", "ft", "--out", out, "--scheduler", address).output,
        cli("info", url).output,
        cli("eval", out).output,
    ]
    with suppress(FileNotFoundError):
        printed += [repr((f, f.read_bytes())) for f in out.rglob("*") if f.is_file()]
    assert "hunter2" not in "".join(printed)
    assert name != "a.bmp" or (out / "maps/a.png").exists()


def test_eval_names_the_scenes_of_one_reason_in_one_line(run, out):
    with interrupted(after=1), pytest.raises(KeyboardInterrupt):
        run("ft")
    result = cli("eval", out, "--json")
    assert "out: s1, s2, s3 are pending: no run has finished it\n" in result.stderr
    assert json.loads(result.stdout)["unfinished"] == ["s1", "s2", "s3"]

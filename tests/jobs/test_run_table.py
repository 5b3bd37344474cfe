"""`lfgraph status` and `Run.to_dataframe` say how far a run has got."""

import csv
import io

import pytest
from scenes import cli, disc, save, write_rgbd_set

from lfgraph import InputError, open_run
from lfgraph.engine.window import Window
from lfgraph.results.folder import RunFolder


def test_status_counts_scenes_while_the_run_goes_on(run, out, monkeypatch):
    through, printed = Window.through, []

    def watched(self, captures):
        yield from through(self, captures[:3])
        printed.append(cli("status", out).stdout)
        yield from through(self, captures[3:])

    monkeypatch.setattr(Window, "through", watched)
    run("ft")
    assert printed[0].startswith("3 of 4 done, 1 pending\npending: s3: no run has finished it\n")
    assert cli("status", out).stdout.startswith("4 of 4 done\n")


def test_failures_and_a_row_for_each_scene(run, rgbd, out):
    write_rgbd_set(rgbd, 1, ["=1+1"])
    (rgbd / "RGB/s2.png").write_bytes(b"")
    run("ft")
    save(rgbd / "RGB/s1.png", disc(9)[0])

    table = open_run(out).to_dataframe()
    assert table["status"].tolist() == ["done", "done", "outdated", "failed", "done"]
    assert table.loc["s0", "confidence"] == open_run(out).records["s0"]["confidence"]
    assert table.loc["s0", "set"] == "set" and table["confidence"].isna().sum() == 2
    assert open_run(out).to_dataframe(check=False).loc["s1", "status"] == "done"

    (line,) = cli("status", out, "--failed").stdout.splitlines()
    assert line.startswith("s2: ") and "not a picture" in line
    rows = list(csv.DictReader(io.StringIO(cli("status", out, "--csv").stdout)))
    assert [row["scene"] for row in rows] == ["'=1+1", "s0", "s1", "s2", "s3"]
    assert float(rows[1]["confidence"]) == table.loc["s0", "confidence"]
    assert len(cli("status", out, "--csv", "--failed").stdout.splitlines()) == 2


def test_one_scene_is_opened_without_judging_the_others(run, out, monkeypatch):
    run("ft")
    opened, seen = open_run(out), []
    monkeypatch.setattr(RunFolder, "damage", lambda _, record: seen.append(record.scene))
    assert opened.names == ["s0", "s1", "s2", "s3"] and opened.scene("s1").name == "s1"
    assert opened["s2"]["saliency"].shape == (64, 80) and seen == ["s2"] and "s9" not in opened
    with pytest.raises(InputError, match="unknown scene"):
        opened.record("s9")


def test_a_folder_that_is_no_run(rgbd):
    result = cli("status", rgbd)
    assert result.exit_code == 2 and "not the output folder of a run" in result.stderr

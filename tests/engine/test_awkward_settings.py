"""Odd names and values work, or give one line that names the cause."""

from multiprocessing.connection import Connection

import pytest
from scenes import cli, disc, save

import lfgraph


def test_two_colons_in_a_local_path(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("a::b.png", disc(0)[0])
    assert run("ft", "a::b.png", "o::4", keep=["lab"], cache="c::1").computed == ["a::b"]
    assert {path.name for path in tmp_path.iterdir()} == {"set", "a::b.png", "o::4", "c::1"}
    assert lfgraph.open_run("o::4")["a::b"]["lab"].shape == (64, 80, 3)
    assert lfgraph.open_run("o::4").scene("a::b").name == "a::b"


def test_names_that_differ_only_in_case(run, tmp_path):
    for seed, name in enumerate(("Cat", "cat")):
        save(tmp_path / f"in/{name}.png", disc(seed)[0])
    if len(list((tmp_path / "in").iterdir())) == 1:
        pytest.skip("this disk ignores case")
    (error,) = run("ft", tmp_path / "in").failed.values()
    assert "differ only in case" in error


@pytest.mark.parametrize(
    ("option", "cause"), [("--timeout", "timeout"), ("--cache-size", "cache's size")]
)
@pytest.mark.parametrize("value", ["inf", "nan", "0"])
def test_a_limit_that_is_no_positive_number(rgbd, out, tmp_path, option, cause, value):
    result = cli("run", rgbd, "--out", out, "--cache", tmp_path / "cache", option, value)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2 and cause in line and not out.exists()


@pytest.mark.cluster
def test_a_pipe_that_breaks_as_on_windows(rgbd, out, monkeypatch):
    def broken(self, timeout=0):
        raise BrokenPipeError

    monkeypatch.setattr(Connection, "poll", broken)
    monkeypatch.setattr("lfgraph.engine.child.GRACE_SECONDS", 0)
    done = lfgraph.run_dataset("ft", rgbd / "RGB/s0.png", out, progress=False)
    assert "it kills its worker" in done.failed["s0"]

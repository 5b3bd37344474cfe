"""After each fault, the same command gives the maps of an undisturbed run."""

import json
import os
import signal
import subprocess
import sys

import dask
import psutil
import pytest
from clusters import Processes
from scenes import COMMAND, cli, free_port, maps_of, wait_until, write_rgbd_set

import lfgraph

pytestmark = pytest.mark.cluster

GRAPH = """
import lfgraph
from lfgraph.graphs import multicue
from trouble import meddle

@lfgraph.node(pure=True)
def steeper(depth):
    import shaping.curve
    meddle(depth.shape[0])
    return depth**shaping.curve.power()

def graph():
    return multicue().add_cue(steeper, 0.3)
"""
# A file named after a fault and a scene's height makes that scene suffer it.
TROUBLE = """
import ctypes, os, pathlib, time

def meddle(height):
    folder = pathlib.Path({folder!r})
    (folder / f"reached-{{height}}").write_text(str(os.getpid()))
    if (folder / f"crash-{{height}}").exists():
        ctypes.string_at(0)
    if (folder / f"freeze-{{height}}").exists():
        ctypes.PyDLL(None).sleep(1000)  # holds the interpreter lock
    while (folder / f"wait-{{height}}").exists():
        time.sleep(0.05)
"""
CURVE = "import functools\n@functools.cache\ndef power(): return {}"
SCENES = {f"s{index}": 40 + index for index in range(6)}


class Project:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        for name, height in SCENES.items():
            write_rgbd_set(folder / "set", 1, [name], (height, 60))
        (folder / "mine.py").write_text(GRAPH)
        (folder / "trouble.py").write_text(TROUBLE.format(folder=str(folder)))
        (folder / "shaping").mkdir()
        (folder / "shaping/curve.py").write_text(CURVE.format(2))
        self.processes = Processes(folder)

    def start(self, *options):
        graph = f"{self.folder}/mine.py:graph"
        command = [
            *COMMAND,
            "run",
            self.folder / "set",
            "--graph",
            graph,
            "--out",
            self.out,
            *options,
        ]
        return self.processes.start(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def run(self, *options):
        return finish(self.start(*options))

    def hold(self, *options):
        """Start a run that finishes some scenes, and then waits in the last."""
        (self.folder / "wait-45").touch()
        process = self.start(*options)
        wait_until(lambda: self.done() >= 2 and (self.folder / "reached-45").exists())
        return process

    def done(self):
        return sum('"done"' in path.read_text() for path in self.out.glob("records/*.json"))

    def calm(self):
        for kind in ("crash", "freeze", "wait"):
            for path in self.folder.glob(f"{kind}-*"):
                path.unlink()


def finish(process):
    printed = process.communicate(timeout=240)[0]
    assert "Traceback" not in printed, printed
    return process.returncode, printed


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.processes.close()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("undisturbed"))
    code, printed = project.run("--workers", 1)
    assert code == 0, printed
    assert len(maps_of(project.out)) == len(SCENES)
    return maps_of(project.out)


def test_two_runs_and_two_workers_in_one_folder(project, undisturbed):
    runs = [project.start("--workers", count) for count in (1, 2)]
    assert [finish(run)[0] for run in runs] == [0, 0]
    assert maps_of(project.out) == undisturbed
    assert json.loads((project.out / "run.json").read_text())["counts"] == {"done": 6}


def test_scenes_that_kill_or_freeze_their_worker(project, undisturbed):
    (project.folder / "crash-41").touch(), (project.folder / "freeze-44").touch()
    code, printed = project.run("--workers", 1, "--timeout", 9)
    assert code == 1 and "4 done" in printed
    assert "s1: steeper: it kills its worker (signal SIGSEGV)" in printed
    assert "s4: steeper: no result after 9 s" in printed
    assert "in meddle" in json.loads((project.out / "records/s1.json").read_text())["traceback"]
    project.calm()
    assert "2 done, 4 already done" in project.run("--workers", 1)[1]
    assert maps_of(project.out) == undisturbed


@pytest.mark.parametrize(
    ("fault", "error"),
    [("crash", "it kills its worker (signal SIGSEGV)"), ("wait", "no result after 3 s")],
)
def test_one_scene_needs_no_cluster_to_survive_a_fault(project, undisturbed, fault, error):
    (project.folder / f"{fault}-41").touch()
    code, printed = project.run("--scenes", "s1", "--timeout", 3)
    assert code == 1 and f"s1: steeper: {error}" in printed
    assert not psutil.pid_exists(int((project.folder / "reached-41").read_text()))


def test_a_time_limit_ends_a_users_worker_and_a_run_leaves_it_as_it_was(project, undisturbed):
    from distributed import Client

    def threads():
        return client.run(eval, "__import__('os').getpid(), __import__('cv2').getNumThreads()")

    project.processes.scheduler(), project.processes.worker()
    with Client(project.processes.address, set_as_default=False) as client:
        client.wait_for_workers(1)
        client.run(exec, "import cv2; cv2.setNumThreads(3)")
        (before,) = threads().values()
        assert project.run("--scheduler", project.processes.address)[0] == 0
        assert list(threads().values()) == [before] and before[1] == 3
        (project.folder / "wait-47").touch()
        write_rgbd_set(project.folder / "set", 1, ["s7"], (47, 60))
        code, printed = project.run("--scheduler", project.processes.address, "--timeout", 3)
        assert code == 1 and "s7: steeper: no result after 3 s" in printed
        assert [pid != before[0] for pid, _ in threads().values()] == [True]


def test_stopping_the_client_in_every_way(project, undisturbed):
    # The last run has one scene, and so a child process in place of a cluster.
    for number, has_cluster in (
        (signal.SIGINT, True),
        (signal.SIGTERM, True),
        (signal.SIGKILL, True),
        (signal.SIGKILL, False),
    ):
        if has_cluster:
            (project.out / "maps/s0.png").unlink(missing_ok=True)
        (project.folder / "reached-45").unlink(missing_ok=True)
        process = project.hold("--workers", 2, *(() if has_cluster else ("--scenes", "s5")))
        children = psutil.Process(process.pid).children(recursive=True)
        sockets = [s for p in (psutil.Process(process.pid), *children) for s in p.net_connections()]
        listening = {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
        assert listening == ({"127.0.0.1"} if has_cluster else set())
        # A terminal sends Ctrl-C to the workers too.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        code, printed = finish(process)
        if number != signal.SIGKILL:
            assert code == 128 + number and "run the same command" in printed
            assert json.loads((project.out / "run.json").read_text())["counts"]["pending"]
        wait_until(
            lambda c=children: not any(p.is_running() and p.status() != "zombie" for p in c), 30
        )
    project.calm()
    code, printed = project.run("--workers", 1)
    assert code == 0 and " 0 already done" not in printed and maps_of(project.out) == undisturbed


def test_a_cluster_whose_workers_come_late_and_keep_dying(project, undisturbed):
    processes = project.processes
    processes.scheduler()
    (project.folder / "wait-42").touch()
    run = project.start("--scheduler-file", processes.file)
    assert any("no workers" in line for line in run.stdout)
    for _ in range(5):  # Dask itself blames a task after four
        (project.folder / "reached-42").unlink(missing_ok=True)
        worker = processes.worker("--no-nanny")
        wait_until((project.folder / "reached-42").exists)
        processes.kill(worker)
    project.calm()
    processes.worker()
    code, printed = finish(run)
    assert code == 0 and "6 done" in printed and maps_of(project.out) == undisturbed

    # The same workers must not keep the old copy of a module beside the graph.
    (project.folder / "shaping/curve.py").write_text(CURVE.format(None))
    code, printed = project.run("--scheduler", processes.address)
    assert code == 1 and "6 failed" in printed and "steeper: TypeError" in printed


def test_a_scheduler_that_dies(project, undisturbed):
    processes = project.processes
    scheduler, worker = processes.scheduler(), processes.worker()
    run = project.hold("--scheduler", processes.address)
    processes.kill(scheduler)
    code, printed = finish(run)
    assert code == 1 and "the scheduler is gone" in printed
    processes.kill(worker), project.calm()
    assert project.run("--workers", 1)[0] == 0 and maps_of(project.out) == undisturbed


def test_a_scheduler_that_is_not_there(rgbd, tmp_path, monkeypatch):
    monkeypatch.setattr("lfgraph.engine.cluster.CONNECT_SECONDS", 1)
    for option, where in (
        ("--scheduler", f"127.0.0.1:{free_port()}"),
        ("--scheduler-file", tmp_path / "no"),
    ):
        result = cli("run", rgbd, "--out", tmp_path / "out", option, where)
        assert result.exit_code == 2 and str(where) in result.stderr.splitlines()[-1]


def test_a_paused_worker_holds_no_scene_for_ever(project, undisturbed):
    from distributed import Client
    from distributed.core import Status

    def pause(dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = 1e-9
        dask_worker.status = Status.paused

    processes = project.processes
    processes.scheduler(), processes.worker("--no-nanny", "--memory-limit", "4GB")
    run = project.hold("--scheduler", processes.address)
    with Client(processes.address, set_as_default=False) as client:
        client.run(pause)
    project.calm()
    assert finish(run)[0] == 0  # what it had begun, it finished
    code, printed = project.run("--scheduler", processes.address, "--force", "--timeout", 2)
    assert code == 1 and "1 of 1 workers paused" in printed and "6 failed" in printed
    assert maps_of(project.out) == undisturbed


def test_one_paused_worker_of_two_does_not_hang_the_run(rgbd, out, monkeypatch, capsys):
    from distributed import Client
    from distributed.core import Status

    monkeypatch.setattr("lfgraph.engine.workers.POLL_SECONDS", 0.1)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set(
            {"distributed.scheduler.work-stealing": False, "distributed.worker.memory.pause": False}
        ),
        Client(
            processes=False, protocol="tcp", host="127.0.0.1", set_as_default=False, **options
        ) as client,
    ):
        worker = client.cluster.workers[0]
        start = worker.stream_handlers["compute-task"]

        def pausing(**message):
            worker.status = Status.paused
            start(**message)

        worker.stream_handlers["compute-task"] = pausing
        lfgraph.graphs.color_model("ft").compute(lfgraph.open_scene(rgbd, name="s0"))  # to warm up
        done = lfgraph.run_dataset("ft", rgbd, out, client=client, timeout=3)
        assert done.computed and done.failed and len(done.computed) + len(done.failed) == 4
        assert "1 of 2 workers paused" in capsys.readouterr().err
        assert all("paused" in error for error in done.failed.values())
        assert not lfgraph.run_dataset("ft", rgbd, out, client=client).failed


def test_a_script_is_left_as_it_was_and_its_node_may_start_processes(rgbd, tmp_path):
    (tmp_path / "script.py").write_text("""
import multiprocessing, os, sys, lfgraph
def double(row): return 2 * row
def pooled(depth):
    with multiprocessing.Pool(1) as pool:
        return pool.map(double, depth)
if __name__ == "__main__":
    graph = lfgraph.graphs.multicue().add_cue(pooled, 0.1)
    before = dict(os.environ), list(sys.path)
    print(lfgraph.run_dataset(graph, "set", "out", workers=1, timeout=60))
    assert before == (dict(os.environ), sys.path)
""")
    environment = {k: v for k, v in os.environ.items() if "THREADS" not in k}
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=environment)
    assert printed.startswith(b"4 done")

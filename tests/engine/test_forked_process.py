"""A run works in a process that was forked after its parent had used threads."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, sys
import lfgraph

def run():
    print(lfgraph.run_dataset("semantic", scene, "out", progress=False), flush=True)

scene = lfgraph.demo_scene(side=256, grid=3)
lfgraph.detect(scene)
child = multiprocessing.get_context("fork").Process(target=run)
child.start()
child.join()
sys.exit(child.exitcode)
"""


@pytest.mark.cluster
@pytest.mark.network
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_run_after_detect_in_the_parent(tmp_path):
    threaded = {**os.environ, "OPENCV_FOR_THREADS_NUM": "2"}
    command = [sys.executable, "-c", SCRIPT]
    printed = subprocess.check_output(command, cwd=tmp_path, env=threaded, text=True, timeout=180)
    assert printed.startswith("1 done")

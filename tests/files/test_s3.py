"""Inputs and outputs on an S3 server on loopback, through real workers."""

import os
import subprocess
import sys
import urllib.request

import fsspec
import numpy as np
import pytest
from clusters import Processes
from scenes import COMMAND, disc, free_port, maps_of, save, wait_until, write_views

import lfgraph

pytestmark = pytest.mark.cluster


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    port = free_port()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    processes = Processes(tmp_path)
    try:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
        processes.start(command, stderr=subprocess.DEVNULL)
        processes.scheduler(), processes.worker()
        wait_until(lambda: makes_bucket(f"{settings['AWS_ENDPOINT_URL']}/lab"))
        yield {"scheduler": processes.address, "progress": False}
    finally:
        processes.close()


def makes_bucket(url):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, method="PUT")).status == 200
    except OSError:
        return False


def test_ingest_run_resume_and_open_on_s3(cluster, rgbd, small, tmp_path):
    write_views(rgbd / "views/s0", small.views[1:4, 1:4])
    s3 = fsspec.filesystem("s3", use_listings_cache=False)
    s3.put(str(rgbd), "lab/set", recursive=True)
    s3.call_s3("put_object", Bucket="lab", Key="out/maps/")  # a console's empty folder
    assert len(lfgraph.ingest("s3://lab/set", "s3://lab/stores", **cluster).computed) == 4

    def run():
        return lfgraph.run_dataset(
            "multicue", "s3://lab/stores", "s3://lab/out", keep=["depth"], **cluster
        )

    assert len(run().computed) == 4 and run().computed == []
    lfgraph.run_dataset("multicue", rgbd, tmp_path / "local", **cluster)
    remote = {path.rpartition("/")[2]: data for path, data in s3.cat("lab/out/maps/*.png").items()}
    assert remote == maps_of(tmp_path / "local")
    assert np.array_equal(lfgraph.open_run("s3://lab/out")["s1"]["depth"] > 0.5, disc(1)[2])
    assert lfgraph.score_maps("s3://lab/out", "s3://lab/set/GT").sizes["scene"] == 4

    s3.put(str(save(tmp_path / "new.png", disc(9)[1])), "lab/set/depth/s2.png")
    s3.rm_file("lab/stores/s3.zarr/zarr.json")  # as a killed writer leaves it
    assert "incomplete" in run().failed["s3"]
    assert sorted(lfgraph.ingest("s3://lab/set", "s3://lab/stores", **cluster).computed) == [
        "s2",
        "s3",
    ]
    assert run().computed == ["s2"]  # the map of s3 was kept, and its store is as it was
    assert not [path for path in s3.find("lab") if ".part" in path]


def test_missing_credentials_get_one_line(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "HOME": str(tmp_path),
    }
    done = subprocess.run(
        [*COMMAND, "info", "s3://lab/set"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "credentials" in done.stderr

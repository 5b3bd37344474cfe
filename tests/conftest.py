import os
from pathlib import Path

# Set before NumPy loads: tests run side by side, and pools of threads would only fight.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(name, "1")

import pytest  # noqa: E402
from scenes import write_rgbd_set  # noqa: E402

from lfgraph.experiments.demo import render  # noqa: E402


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which are not ours to ship."""
    folder = os.environ.get("LFGRAPH_TEST_DATA")
    if not folder:
        pytest.skip("set LFGRAPH_TEST_DATA to the folder of real data (docs/architecture.md)")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def small():
    """5x5 views of 96 px."""
    return render(side=96, grid=5)


@pytest.fixture(scope="session")
def client():
    """A cluster in this process, which starts at once."""
    from distributed import Client

    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with Client(
        processes=False, protocol="tcp", host="127.0.0.1", set_as_default=False, **options
    ) as client:
        yield client


@pytest.fixture
def rgbd(tmp_path):
    return write_rgbd_set(tmp_path / "set", 4)

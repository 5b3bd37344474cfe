import os
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

# Set before NumPy loads: tests run side by side, and pools of threads would only fight.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(name, "1")

import hypothesis  # noqa: E402
import pytest  # noqa: E402
from scenes import write_rgbd_set  # noqa: E402

import lfgraph  # noqa: E402
from lfgraph.core.steps import Call  # noqa: E402
from lfgraph.network.files import find_backbone  # noqa: E402
from lfgraph.scenes.rendering import render  # noqa: E402

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

SLOW = ("browser", "cluster", "data", "network", "torch", "wheel")


def pytest_itemcollected(item):
    if "data" in item.fixturenames:
        item.add_marker("data")
    if "client" in item.fixturenames:
        item.add_marker("cluster")
    if not any(map(item.get_closest_marker, SLOW)):
        item.add_marker("quick")
    if item.get_closest_marker("torch") and not find_spec("torch"):
        item.add_marker(pytest.mark.skip("the extra `semantic` is not installed"))


@cache
def why_no_backbone():
    try:
        find_backbone().folder()
    except lfgraph.GraphError as error:
        return str(error)


def pytest_runtest_setup(item):
    if item.get_closest_marker("network") and (reason := why_no_backbone()):
        pytest.skip(reason)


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
def where(client):
    return {"client": client, "progress": False}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(where, rgbd, out):
    def run(graph="multicue", inputs=rgbd, out=out, **options):
        return lfgraph.run_dataset(graph, inputs, out, **where, **options)

    return run


@pytest.fixture
def server(tmp_path):
    """The host and port of an HTTP server on loopback, for the folder `served`."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *words):
            pass

    handler = partial(Quiet, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def rgbd(tmp_path):
    return write_rgbd_set(tmp_path / "set", 4)


@pytest.fixture
def calls(monkeypatch):
    """The nodes that run in this process."""
    names, original = [], Call.__call__

    def counted(self, *values):
        names.append(self.name)
        return original(self, *values)

    monkeypatch.setattr(Call, "__call__", counted)
    return names

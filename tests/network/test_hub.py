"""Nothing leaves the machine but a model's download, and a failed download names its cause."""

import os
import subprocess
import sys
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from scenes import COMMAND, disc, free_port, save

from lfgraph.network.files import find_backbone

pytestmark = pytest.mark.cluster
DOWNLOAD = """
import huggingface_hub.constants  # as in a program that used the hub before lfgraph
from lfgraph.errors import GraphError
from lfgraph.network.hub import hub_folder
try:
    print(hub_folder("some/model", None, "backbone"))
except GraphError as error:
    print(error)
"""


@pytest.fixture
def hub():
    """A hub on loopback that notes each request, and answers with its `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.path, self.headers["User-Agent"]))
            self.send_response(server.status)
            self.send_header("ETag", f'"{sha1(self.path.encode()).hexdigest()}"')
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def environment(**more):
    """Ours, without proxies and without the settings by which libraries keep quiet anyway."""
    words = ("TELEMETRY", "DO_NOT_TRACK", "PROXY", "XDG_", "HF_")
    own = {k: v for k, v in os.environ.items() if not any(word in k.upper() for word in words)}
    own.pop("CI", None)
    return own | {name: str(value) for name, value in more.items()}


def download(hub, folder, **more):
    settings = environment(
        HF_HOME=folder, HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}", **more
    )
    return subprocess.check_output([sys.executable, "-c", DOWNLOAD], env=settings, text=True)


def test_a_download_asks_for_the_model_and_tells_nothing_else(hub, tmp_path):
    assert download(hub, tmp_path).strip().endswith("1" * 40)
    assert hub.requests
    for path, agent in hub.requests:
        assert path.startswith("/some/model/resolve/")
        assert "torch" not in agent and "agent/" not in agent


@pytest.mark.parametrize(("status", "words"), [(401, "status 401: check"), (404, "status 404")])
def test_a_refusal_is_named(hub, tmp_path, status, words):
    hub.status = status
    assert words in download(hub, tmp_path)


def test_a_proxy_that_lacks_its_library_is_named(hub, tmp_path):
    (tmp_path / "socksio.py").write_text("raise ImportError")
    (tmp_path / "socks.py").write_text("raise ImportError")
    proxy = f"socks5://127.0.0.1:{free_port()}"
    assert "SOCKS" in download(hub, tmp_path / "hub", ALL_PROXY=proxy, PYTHONPATH=tmp_path)


@pytest.mark.network
def test_detect_writes_nothing_into_the_home_folder(tmp_path):
    (home := tmp_path / "home").mkdir()
    setting = f"semantic_map.backbone={find_backbone().folder()}"
    picture = save(tmp_path / "a.png", disc(0)[0])
    command = [*COMMAND, "detect", picture, "--out", tmp_path / "out", "--set", setting]
    subprocess.run(command, env=environment(HOME=home), check=True, capture_output=True)
    assert (tmp_path / "out/cutouts/a.png").exists() and not list(home.rglob("*"))

"""Servers that are not like S3, and paths that are not like Linux's. All run on loopback."""

import asyncio
import ntpath
import threading

import pytest
from scenes import disc, maps_of, save, write_rgbd_set

import lfgraph
from lfgraph.files.place import Place
from lfgraph.results.lock import check_reads

pytestmark = pytest.mark.cluster


@pytest.fixture
def ftp(tmp_path):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.servers import FTPServer

    class Handler(FTPHandler):
        authorizer = DummyAuthorizer()

    Handler.authorizer.add_user("me", "hunter2", str(tmp_path), "elradfmw")
    with FTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"ftp://me:hunter2@127.0.0.1:{server.address[1]}"


@pytest.fixture
def sftp(tmp_path):
    import asyncssh

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, user, password):
            return password == "hunter2"

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            server_factory=Server,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=bytes(tmp_path)),
        )

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    yield f"sftp://me:hunter2@127.0.0.1:{server.get_port()}"
    loop.call_soon_threadsafe(server.close)


@pytest.mark.parametrize("kind", ["ftp", "sftp"])
def test_a_run_reads_from_a_server_and_writes_to_it(request, kind, run, out, tmp_path):
    url, scenes = request.getfixturevalue(kind), write_rgbd_set(tmp_path / "served", 2)
    run("ft", scenes)
    for computed in (2, 0):
        done = run("ft", f"{url}/served", f"{url}/new/out")
        assert len(done.computed) == computed and not done.failed
    assert maps_of(tmp_path / "new/out") == maps_of(out)
    assert "127.0.0.1" in done.out and "hunter2" not in done.out
    assert Place.at(Place.at(f"{url}/served").url).children()
    save(scenes / "RGB/s1.png", disc(5)[0])
    assert run("ft", f"{url}/served", f"{url}/new/out").computed == ["s1"]


def test_names_on_a_web_server_are_unquoted(server, tmp_path):
    write_rgbd_set(tmp_path / "served", 2, ["my cat", "50% é"])
    scenes = lfgraph.open_dataset(f"http://{server}/")
    assert set(scenes) == {"my cat", "50% é"} and scenes["50% é"]["depth"].max() == 200


def test_the_guard_over_inputs_with_windows_paths(monkeypatch):
    out, read = Place.at("/data/out"), Place.at("/data/out/maps/deep/a.png")
    monkeypatch.setattr("os.path.realpath", ntpath.normpath)
    with pytest.raises(lfgraph.InputError, match="is read by this command"):
        check_reads(out, ["maps"], [read])

"""The local cluster serves its own client, and nobody else on the machine."""

import urllib.error
import urllib.request

import pytest
from distributed import Client, Security

import lfgraph

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def own():
    with lfgraph.Cluster(workers=1).connect(1, print) as client:
        yield client


def test_its_own_client_is_served(own):
    assert own.submit(sum, [1, 2]).result() == 3


def test_every_port_is_on_tls(own):
    (worker,) = own.cluster.scheduler.workers.values()
    addresses = (own.scheduler.address, worker.address, worker.nanny)
    assert all(address.startswith("tls://127.0.0.1:") for address in addresses)


@pytest.mark.parametrize("protocol", ["tcp", "tls"])
def test_another_client_is_refused(own, protocol):
    security = None
    if protocol == "tls":  # it trusts the cluster, and shows a certificate of its own
        security = Security.temporary()
        security.tls_ca_file = own.security.tls_ca_file
    address = f"{protocol}://127.0.0.1:{own.cluster.scheduler.port}"
    with pytest.raises(OSError):
        Client(address, security=security, timeout=1, set_as_default=False)


@pytest.mark.parametrize("page", ["status", "info/logs.html", "json/identity.json", "metrics"])
def test_no_web_page_tells_of_the_run(own, page):
    (worker,) = own.run(lambda dask_worker: dask_worker.http_server.port).values()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for port in (own.cluster.scheduler.http_server.port, worker):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            opener.open(f"http://127.0.0.1:{port}/{page}")

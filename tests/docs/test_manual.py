"""Every Python block of the README and the manual runs: a page's blocks in order, as one script."""

import re
import runpy
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import disc, save, write_rgbd_set, write_views

import lfgraph

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?ms)^```python\n(.*?)^```")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]

pytestmark = [pytest.mark.cluster, pytest.mark.network, pytest.mark.torch]


def script_of(page):
    """A page's blocks, each on its own lines, so that a traceback points into the page."""
    text, script = page.read_text("utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """The working folder, with small files under the names that the manual uses."""
    monkeypatch.chdir(tmp_path)
    picture, depth, mask = disc(0)
    save("portrait.jpg", picture)
    views = lfgraph.render_light_field(picture, depth, (3, 3), 0, parallax=0.02).light_field
    write_views(tmp_path / "flower", np.asarray(views.isel(focus=0)))
    names = ["11", "12", "13", "14", "15", "16"]
    write_rgbd_set(tmp_path / "LFSD", len(names), names)
    for seed, name in enumerate(names):
        picture, depth, mask = disc(seed)
        stack = lfgraph.render_light_field(picture, depth, None, 4, blur=0.04)["focal_stack"]
        for at, pixels in enumerate(np.asarray(stack.squeeze())):
            save(f"LFSD/focus_stack/{name}__refocus_{at:02}.png", pixels)
        save(f"their_maps/{name}.png", mask)


@pytest.fixture
def one_cluster(client, monkeypatch):
    """The tests' own cluster stands in for each local one, and for SLURM."""

    class Slurm(str):
        def __new__(cls, **options):
            return super().__new__(cls, client.scheduler.address)

        def scale(self, jobs):
            pass

    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=Slurm))
    monkeypatch.setattr(lfgraph.Cluster, "_local", lambda *_: nullcontext(client.cluster))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_blocks_run(page, samples, one_cluster):
    script = Path(f"{page.stem}_md.py")
    script.write_text(script_of(page), "utf-8")
    names = runpy.run_path(str(script.resolve()))
    if own := names.get("client"):
        own.close()

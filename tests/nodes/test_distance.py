import numpy as np
import pytest
from scenes import disc

import lfgraph
from lfgraph.graphs import scene_graph

PICTURE, _, MASK = disc(0)
METRES = np.where(MASK, 1.25, np.linspace(4, 3, len(MASK))[:, None])


def distance_of(depth, **stated):
    scene = lfgraph.scene_from_arrays(all_focus=PICTURE, depth=depth, **stated)
    return scene_graph().compute(scene, "distance")


@pytest.mark.parametrize(
    ("dtype", "unit"), [("u2", 0.001), ("u2", 0.0002), ("f4", 1), ("u1", 0.02)]
)
def test_distance_needs_a_stated_unit(dtype, unit):
    depth = (METRES / unit).astype(dtype)
    depth[0, :3] = 0
    with pytest.raises(lfgraph.InputError, match="give a depth map's --unit"):
        distance_of(depth)
    found = distance_of(depth, unit=unit)
    assert np.isnan(found[0, :3]).all() and np.allclose(found[1:], METRES[1:], atol=unit, rtol=0)
    assert np.allclose(found[1:], unit * depth[1:])
    scene = lfgraph.scene_from_arrays(all_focus=PICTURE, depth=depth)
    told = scene_graph().set("distance", unit=unit).compute(scene, "distance")
    assert np.array_equal(told, found, equal_nan=True)


@pytest.mark.parametrize(
    ("dtype", "sky", "unit"),
    [("f2", 65504, 1), ("f4", 65504, 0.01), ("f4", 1e10, 1), ("f4", np.inf, 1)],
)
def test_a_renderers_sky_is_infinitely_far(dtype, sky, unit):
    depth = (METRES / unit).astype(dtype)
    depth[:30] = sky
    found = distance_of(depth, unit=unit)
    assert np.isposinf(found[:30]).all() and np.allclose(found[30:], METRES[30:], rtol=1e-3)


def test_xyz_projects_back_onto_its_own_pixel():
    depth = METRES.copy()
    depth[0, :2] = 0, np.inf
    scene = lfgraph.scene_from_arrays(all_focus=PICTURE, depth=depth, unit=1)
    with pytest.raises(lfgraph.InputError, match="give --intrinsics"):
        scene_graph().compute(scene, "xyz")
    scene = lfgraph.open_scene(scene, intrinsics=(100, 120, 60, 45))
    xyz = scene_graph().compute(scene, "xyz")
    assert np.isnan(xyz[0, :2]).all()
    x, y, z = np.moveaxis(xyz[1:], 2, 0)
    rows, columns = np.indices(MASK.shape)[:, 1:]
    assert np.allclose(
        [100 * x / z + 60, 120 * y / z + 45, z], [columns, rows, METRES[1:]], atol=1e-3
    )

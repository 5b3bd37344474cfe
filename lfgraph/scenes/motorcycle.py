"""The Middlebury 2014 motorcycle (Scharstein et al.), which scikit-image installs.

It is a real stereo pair, whose true disparity was measured by structured light.
"""

from skimage.data import stereo_motorcycle

from lfgraph.image.scaling import resize
from lfgraph.scenes.arrays import scene_from_arrays
from lfgraph.scenes.light_fields import render_light_field
from lfgraph.scenes.scene import Scene

SHAPE = (270, 400)  # the photograph at the working size


def motorcycle_pair() -> Scene:
    """The two photographs, and their true disparity."""
    left, right, disparity = stereo_motorcycle()
    return scene_from_arrays(left=left, right=right, true_disparity=disparity, name="motorcycle")


def motorcycle_light_field(shape: tuple[int, int] = SHAPE) -> Scene:
    """5x5 views and 12 slices, rendered from the left photograph and its true disparity."""
    left, _, disparity = stereo_motorcycle()
    return render_light_field(resize(left, shape), disparity, (5, 5), name="demo")

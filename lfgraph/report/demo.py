"""The demo: a real photograph with real depth through a graph, scored and drawn."""

import numpy as np

from lfgraph.files.own_files import write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.image.scaling import resize
from lfgraph.jobs.products import map_file
from lfgraph.report.sheet import show_stages
from lfgraph.scenes.motorcycle import motorcycle_light_field, motorcycle_pair


def run_demo(
    out: PathLike, graph: str | None = None, *, stereo: bool = False
) -> tuple[dict[str, float], list[str]]:
    """Write the sheet of stages and the map, and return the scores and the two paths.

    The photograph has no mask, so the disparity that was found is scored against the true one.
    """
    scene = motorcycle_pair() if stereo else motorcycle_light_field()
    sheet, file = (Place.at(out) / f"{scene.name}-{kind}.png" for kind in ("stages", "map"))
    result = show_stages(scene, graph or ("stereo" if stereo else "multicue"), sheet)
    write_own(file, map_file(result["saliency"].values, scene.input_shape))
    scores = {}
    if "coarse_disparity" in result:
        truth, limit = scene["true_disparity"].values, 2 if stereo else 0.2
        scale = truth.shape[1] / result.sizes["x"]
        error = np.abs(resize(result["coarse_disparity"].values, truth.shape) * scale - truth)
        share = np.mean(error[np.isfinite(truth)] > limit)
        scores[f"share of disparities off by over {limit} px"] = float(share)
    return scores, [str(sheet), str(file)]

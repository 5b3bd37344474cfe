"""The demo: a built-in scene through a graph, scored and drawn."""

import numpy as np

from lfgraph.evaluate.scores import f_measure, score
from lfgraph.files.own_files import write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.image.scaling import resize
from lfgraph.jobs.products import map_file
from lfgraph.report.sheet import show_stages
from lfgraph.scenes.rendering import demo_scene, stereo_demo_scene


def run_demo(
    out: PathLike, graph: str | None = None, *, stereo: bool = False
) -> tuple[dict[str, float], list[str]]:
    """Write the sheet of stages and the map, and return the scores and the two paths.

    The stereo pair has no mask, so its disparity is scored.
    """
    scene, truth = stereo_demo_scene() if stereo else (demo_scene(), None)
    sheet, file = (Place.at(out) / f"{scene.name}-{kind}.png" for kind in ("stages", "map"))
    result = show_stages(scene, graph or ("stereo" if stereo else "multicue"), sheet)
    saliency, scores = result["saliency"].values, {}
    write_own(file, map_file(saliency, scene.input_shape))
    if truth is None:
        found = score(saliency, *scene.frames["mask"])
        scores = {
            "S-measure": found["s_measure"],
            "F": f_measure(found["precision"], found["recall"]),
        }
        scores |= {"max F": found["max_f"], "MAE": found["mae"]}
    elif "coarse_disparity" in result:
        scale = truth.shape[1] / result.sizes["x"]
        error = np.abs(resize(result["coarse_disparity"].values, truth.shape) * scale - truth)
        scores = {"share of disparities off by over 2 px": np.mean(error[np.isfinite(truth)] > 2)}
    return scores, [str(sheet), str(file)]

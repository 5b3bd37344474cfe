"""The true disparity that HCI and Middlebury put beside a scene's views."""

import re
from dataclasses import replace

from lfgraph.files.place import Place
from lfgraph.io.layouts import single_file
from lfgraph.io.listing import Search
from lfgraph.scenes.dataset import Capture
from lfgraph.scenes.pairing import folded

#: HCI's `gt_disp_lowres` and Middlebury's `disp0GT` or `disp0`. HCI also ships the disparity at ten
#: times the size and for every view, and Middlebury that of the right view; those are not taken.
_TRUE_DISPARITY = re.compile(
    r"(gt|true|ground_?truth)[_ -]?disp(arity)?(_lowres)?|disp(arity)?0?[_ -]?gt|disp0"
)


def with_true_disparities(captures: list[Capture], search: Search) -> list[Capture]:
    """Add a folder's true disparity to a scene, if no other scene has its views there."""
    owners: dict[Place, list[int]] = {}
    for index, capture in enumerate(captures):
        for views in (own for own in capture.sources if own.role == "views"):
            owners.setdefault(views.places[0].parent, []).append(index)
    captures = list(captures)
    for folder, (index, *others) in owners.items():
        sources = captures[index].sources
        if (
            others
            or folder not in search.listed
            or any(s.role == "true_disparity" for s in sources)
        ):
            continue
        files = search.folder(folder).files
        if truths := [file for file in files if _TRUE_DISPARITY.fullmatch(folded(file.stem))]:
            exact = max(truths, key=lambda file: file.suffix == ".pfm")
            truth = single_file.in_role(exact, "true_disparity", search.options)
            captures[index] = replace(captures[index], sources=(*sources, truth))
    return captures

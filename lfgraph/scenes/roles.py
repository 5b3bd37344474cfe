"""The parts that a scene can have. Each is described here, and nowhere else."""

from typing import NamedTuple

DIMS = ("s", "t", "focus", "y", "x", "channel")


class Role(NamedTuple):
    """One kind of part.

    `axes` are those along which it has several frames, and `words` name it in the name of a file,
    a folder or an array. Nodes receive its frames as the input `source`, and what is settled about
    its near end as the input `convention`. A role without a source is truth, which no node reads.
    """

    axes: tuple[str, ...]
    channels: int
    words: str = ""
    source: str | None = None
    convention: str | None = None

    @property
    def dims(self) -> tuple[str, ...]:
        """Those of the role in a store and in xarray, where views and stacks have all six."""
        return DIMS if self.axes else DIMS[3 : 6 if self.channels == 3 else 5]

    @property
    def is_truth(self) -> bool:
        return self.source is None


#: In the order in which they stand for the whole light field.
ROLES = {
    "views": Role(
        ("s", "t"), 3, "views viewpoints subapertures multiview array", "input_views", "input_order"
    ),
    "focal_stack": Role(
        ("focus",),
        3,
        "focal focals focalstack focusstack refo mat",
        "input_stack",
        "input_slice_order",
    ),
    "all_focus": Role(
        (), 3, "rgb image images img imgs color colour allfocus allinfocus", "input_picture"
    ),
    "depth": Role((), 1, "depth depths depthmap depthmaps", "input_depth", "input_near"),
    "mask": Role((), 1, "gt gts mask masks groundtruth annotation annotations"),
    "alpha": Role((), 1, source="input_alpha"),  # of the all-in-focus picture
    "true_disparity": Role((), 1),
}
SERIES = tuple(name for name, role in ROLES.items() if role.axes)
PICTURES = tuple(name for name, role in ROLES.items() if role.channels == 3)
TRUTHS = tuple(name for name, role in ROLES.items() if role.is_truth)

#: A name can also say that it is one of the two views of a stereo pair.
EYES = ("left", "right")
#: Or it says that it is a by-product, which is read only if the user gives it a role.
ASIDE = "aside"

#: The words of each thing that a name can say. Where a name has words of several, the first counts.
WORDS = {
    ASIDE: "contour contours edge edges disp disparity disparities occlusion occlusions",
    **{name: ROLES[name].words for name in ("depth", "mask")},
    **{eye: eye for eye in EYES[::-1]},
    **{name: ROLES[name].words for name in ("focal_stack", "views", "all_focus")},
}


def channels_of(role: str) -> int:
    """A saliency map, which is no part of a scene, has one channel too."""
    return ROLES[role].channels if role in ROLES else 1

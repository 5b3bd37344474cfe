"""The roles, or kinds of part, that a scene can have. This is their only definition."""

from typing import NamedTuple

DIMS = ("s", "t", "focus", "y", "x", "channel")


class Role(NamedTuple):
    """One kind of part of a scene, such as its views or its depth map.

    `axes` are the dims along which it has several frames. `words` identify it in the name of a
    file, folder or array. `source` is the graph input that carries its frames, and `convention` the
    one that carries its polarity or order. A role without a source is ground truth, which no node
    reads.
    """

    axes: tuple[str, ...]
    channels: int
    words: str = ""
    source: str | None = None
    convention: str | None = None

    @property
    def dims(self) -> tuple[str, ...]:
        """The role's dims in a store and in xarray. Views and stacks have all six."""
        if self.axes:
            return DIMS
        return ("y", "x", "channel") if self.channels == 3 else ("y", "x")

    @property
    def is_truth(self) -> bool:
        return self.source is None


#: `Scene.light_field` returns the first of these roles that a scene has.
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

#: A name can also mark a file as one view of a stereo pair.
EYES = ("left", "right")
#: Or it can mark a derived map, which is read only if the user assigns it a role.
ASIDE = "aside"

#: The words that identify each role in a name. If a name has words of several, the first role wins.
WORDS = {
    ASIDE: (
        "confidence contour contours depthmask edge edges "
        "disp disparity disparities occlusion occlusions"
    ),
    **{name: ROLES[name].words for name in ("depth", "mask")},
    **{eye: eye for eye in EYES[::-1]},
    **{name: ROLES[name].words for name in ("focal_stack", "views", "all_focus")},
}


def channels_of(role: str) -> int:
    """The number of channels of a role. Anything else, such as a saliency map, has one."""
    return ROLES[role].channels if role in ROLES else 1

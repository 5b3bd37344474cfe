"""The dims that nodes share, and array types that make a graph check them."""

from typing import Annotated

import numpy as np

from lfgraph.core.annotations import Dims, Range
from lfgraph.core.labelled.plain import INPUT_PLANE, PLANE

PICTURE = ("y", "x", "channel")
INPUT_PICTURE = ("input_y", "input_x", "channel")
STACK = ("focus", *PICTURE)
VIEWS = ("view", *PICTURE)
GRID = ("s", "t", *PICTURE)
PER_REGION = ("region",)
REGION_PAIRS = ("region", "other_region")

Positive = Annotated[float, Range(0, is_open=True)]
NonNegative = Annotated[float, Range(0)]
Share = Annotated[float, Range(0, 1)]
InnerShare = Annotated[float, Range(0.0001, 0.9999)]  # where 0 or 1 would divide by zero
Count = Annotated[int, Range(1)]

Shape = tuple[int, int]
Array = np.ndarray
Plane = Annotated[np.ndarray, Dims(PLANE)]
Picture = Annotated[np.ndarray, Dims(PICTURE)]
InputPlane = Annotated[np.ndarray, Dims(INPUT_PLANE)]
Stack = Annotated[np.ndarray, Dims(STACK)]
Views = Annotated[np.ndarray, Dims(VIEWS)]
PerRegion = Annotated[np.ndarray, Dims(PER_REGION)]
RegionPairs = Annotated[np.ndarray, Dims(REGION_PAIRS)]

# Pictures in 8-bit RGB. A node converts other numbers, such as floats in [0, 1].
Rgb = Annotated[np.ndarray, Dims(PICTURE, is_rgb=True)]
InputRgb = Annotated[np.ndarray, Dims(INPUT_PICTURE, is_rgb=True)]
RgbStack = Annotated[np.ndarray, Dims(STACK, is_rgb=True)]
RgbViews = Annotated[np.ndarray, Dims(VIEWS, is_rgb=True)]

"""The dims that nodes share, and array types that make a graph check them."""

from typing import Annotated

import numpy as np

from lfgraph.core.annotations import Dims, Range

PLANE = ("y", "x")
PICTURE = ("y", "x", "channel")
INPUT_PLANE = ("input_y", "input_x")
INPUT_PICTURE = ("input_y", "input_x", "channel")
STACK = ("focus", *PICTURE)
VIEWS = ("view", *PICTURE)
PER_REGION = ("region",)
REGION_PAIRS = ("region", "other_region")

Positive = Annotated[float, Range(0, is_open=True)]
NonNegative = Annotated[float, Range(0)]
Share = Annotated[float, Range(0, 1)]
Count = Annotated[int, Range(1)]

Shape = tuple[int, int]
Array = np.ndarray
Plane = Annotated[np.ndarray, Dims(PLANE)]
Picture = Annotated[np.ndarray, Dims(PICTURE)]
InputPicture = Annotated[np.ndarray, Dims(INPUT_PICTURE)]
Stack = Annotated[np.ndarray, Dims(STACK)]
Views = Annotated[np.ndarray, Dims(VIEWS)]
PerRegion = Annotated[np.ndarray, Dims(PER_REGION)]
RegionPairs = Annotated[np.ndarray, Dims(REGION_PAIRS)]

"""Further cues of a fine-tuned fusion: any picture-shaped outputs, as standardized planes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lfgraph.image.scaling import resize
from lfgraph.network.files import WeightsFile, provenance
from lfgraph.network.sizes import FUSION_SIDE

MOST_PLANES = 8  # of one cue
MOST_SPREADS = 6.0  # standard deviations from the mean, beyond which values are clipped


@dataclass(frozen=True)
class Cue:
    """How an output is converted to input planes. It is stored with the fine-tuned weights.

    The output has (y, x) at `axis`. Its other dims, such as the slices of a stack, are resampled to
    `planes` values. `mean` and `spread` are the mean and standard deviation over the training
    scenes.
    """

    name: str
    axis: int
    planes: int
    mean: float = 0.0
    spread: float = 1.0

    def resampled(self, values: np.ndarray | None) -> np.ndarray:
        """Resample an output to (plane, y, x), in its own units. Missing values are NaN."""
        shape = (FUSION_SIDE, FUSION_SIDE)
        if values is None:
            return np.full((self.planes, *shape), np.nan, np.float32)
        values = np.moveaxis(values, (self.axis, self.axis + 1), (-2, -1))
        each = values.reshape(-1, *values.shape[-2:])
        small = np.array([resize(plane.astype(np.float32), shape).ravel() for plane in each])
        small[np.isinf(small)] = np.nan
        return resize(small, (self.planes, small.shape[1])).reshape(-1, *shape)

    def standardized(self, resampled: np.ndarray) -> np.ndarray:
        """Standardise resampled planes. Missing values become 0, which is the mean."""
        planes = np.nan_to_num((resampled - self.mean) / self.spread)
        return np.clip(planes, -MOST_SPREADS, MOST_SPREADS)

    def fitted(self, scenes: Sequence[np.ndarray]) -> "Cue":
        """A copy with the mean and standard deviation of these resampled values."""
        values = np.array([planes[:, ::2, ::2] for planes in scenes], np.float64)
        known = values[np.isfinite(values)]
        if not known.size:
            return self
        return replace(self, mean=float(known.mean()), spread=float(known.std()) or 1.0)


def cues_of(weights: WeightsFile) -> list[Cue]:
    return [Cue(**stored) for stored in provenance(weights).get("cues", ())]

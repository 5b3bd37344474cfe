"""A run's thumbnails and summary, as HTML for a notebook."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.image.scaling import eight_bit_map, resize
from lfgraph.scenes.previews import MOST_SCENES, card, counted, fitted, main_picture


def run_html(run: Any) -> str:
    """A card with a run's counts, and the pictures and maps of its first scenes."""
    # `Run` calls this, so its type cannot be imported here.
    records = run.records
    facts = {
        "scenes": counted(record["status"] for record in records.values()),
        "kept": ", ".join(dict.fromkeys(k for r in records.values() for k in r.get("kept", ()))),
        "not current": some((f"{name} ({why})" for name, why in run.not_current.items()), 3),
        "with warnings": some(name for name, record in records.items() if record.get("warnings")),
    }
    first = [(name, partial(_picture_over_map, run, name)) for name in islice(run, MOST_SCENES)]
    return card(f"Run in {run.place}", facts, first)


def _picture_over_map(run: Any, name: str) -> np.ndarray:
    levels = fitted(eight_bit_map(run[name]["saliency"].compute(scheduler="synchronous").values))
    try:
        picture = resize(main_picture(run.scene(name)), levels.shape)
    except InputError:  # the input has been moved
        return levels
    return np.vstack([picture, np.dstack([levels] * 3)])

"""A data set's scores from those of its scenes, with paired bootstrap intervals."""

import numpy as np
import xarray as xr

from lfgraph.errors import InputError
from lfgraph.evaluate.scores import f_measure

STANDARD = "s_measure mae weighted_f adaptive_f mean_f max_f adaptive_e mean_e max_e".split()
PAPERS = "precision recall f ap mae recall_at_precision_90 precision_at_recall_90".split()

#: Zhang et al. 2017, Table II.
PUBLISHED = {
    "hfut": {"precision": 0.5928, "recall": 0.6726, "f": 0.6095, "ap": 0.6354, "mae": 0.1388},
    "lfsd": {"precision": 0.8542, "recall": 0.7397, "f": 0.8247, "ap": 0.8625, "mae": 0.1503},
}


def summarize(scores: xr.Dataset, *, resamples: int = 1000, seed: int = 0) -> xr.Dataset:
    """Give a data set's scores, with intervals from a paired bootstrap.

    Parameters
    ----------
    scores : Dataset (method, scene[, threshold])
        As `score_maps` or `score` gives it. The dim of a sweep may stand for `method`.
    resamples : int
        How often the scenes are resampled. Every method sees the same draws.
    seed : int

    Returns
    -------
    Dataset (method, statistic)
        The standard scores and those of the papers. The statistics are the `value`, its 95%
        interval from `low` to `high`, and the same three for its `difference` from the first
        method.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.save_scene(scene, "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", client=client)
    >>> lfgraph.summarize(lfgraph.score_maps("out"))["f"].shape
    (1, 6)
    """
    if len(others := {*scores.dims} - {"scene", "threshold"}) > 1:
        raise InputError(f"summarize takes one dim beside `scene`, not {sorted(map(str, others))}.")
    scores = (
        scores.rename(dict.fromkeys(others - {"method"}, "method"))
        if others
        else scores.expand_dims(method=[""])
    )
    scores = scores.transpose("method", "scene", ...).compute().dropna("scene", subset=["mae"])
    count = scores.sizes["scene"]
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    weights = np.vstack([np.ones(count), draws]) / count
    mean = {name: weights @ np.atleast_3d(values) for name, values in scores.data_vars.items()}
    overall = {name: values[..., 0] for name, values in mean.items() if "curve" not in str(name)}

    precision, recall = mean["precision_curve"], mean["recall_curve"]
    envelope = np.maximum.accumulate(precision, axis=-1)  # the best at this recall or more
    overall |= {
        "max_f": mean["f_curve"].max(axis=-1),
        "max_e": mean["e_curve"].max(axis=-1),
        "f": f_measure(overall["precision"], overall["recall"]),
        "ap": np.sum(envelope * -np.diff(recall, append=0), axis=-1),
        "recall_at_precision_90": np.max(recall * (precision >= 0.9), axis=-1),
        "precision_at_recall_90": np.max(precision * (recall >= 0.9), axis=-1),
    }
    variables = {}
    for name in dict.fromkeys(STANDARD + PAPERS):
        columns = []
        for values in (overall[name], overall[name] - overall[name][0]):
            columns += [values[:, 0], *np.quantile(values[:, 1:], [0.025, 0.975], axis=1)]
        variables[name] = (("method", "statistic"), np.column_stack(columns))
    statistics = ["value", "low", "high", "difference", "difference_low", "difference_high"]
    coords = {"method": scores["method"].values, "statistic": statistics}
    return xr.Dataset(variables, coords, {**scores.attrs, "scenes": count})

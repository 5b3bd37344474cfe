"""A data set's scores from those of its scenes, with paired bootstrap intervals."""

import numpy as np
import xarray as xr

from lfgraph.errors import InputError
from lfgraph.evaluate.disparity_scores import DISPARITY_SCORES
from lfgraph.evaluate.scores import f_measure

STANDARD = (
    "s_measure mae weighted_f adaptive_f mean_f max_f adaptive_e mean_e max_e boundary_iou"
).split()
PAPERS = "precision recall f ap mae recall_at_precision_90 precision_at_recall_90".split()


def summarize(scores: xr.Dataset, *, resamples: int = 1000, seed: int = 0) -> xr.Dataset:
    """Give a data set's scores, with intervals from a paired bootstrap.

    Parameters
    ----------
    scores : Dataset (method, scene[, threshold])
        As `score_maps` or `score` gives it. A sweep's dim may take the place of `method`.
        Several such dims are stacked into a MultiIndex, for use with `sel` and `unstack`.
    resamples : int
        The number of bootstrap resamples of the scenes. All methods use the same ones.
    seed : int

    Returns
    -------
    Dataset (method, statistic)
        The standard scores, the precision-recall scores of the light field papers, and any
        disparity scores. The statistics are the `value`, its 95% interval from `low` to `high`,
        and the same three for its `difference` from the first method. The seeds of a
        cross-validation become one method, whose value is their mean. There is then also the
        statistic `deviation`, their standard deviation.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.save_scene(scene, "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", client=client)
    >>> lfgraph.summarize(lfgraph.score_maps("out"))["f"].shape
    (1, 6)
    """
    scores = _by_method(scores).compute()
    overall: dict[str, np.ndarray] = {}
    counts = []
    if "mae" in scores:
        of_maps = scores.drop_vars(DISPARITY_SCORES, errors="ignore").dropna(
            "scene", subset=["mae"]
        )
        overall |= _of_data_set(_resampled_means(of_maps, resamples, seed))
        counts.append(of_maps.sizes["scene"])
    if "badpix" in scores:
        of_disparities = scores[[*DISPARITY_SCORES]].dropna("scene", subset=["badpix"])
        overall |= _resampled_means(of_disparities, resamples, seed)
        counts.append(of_disparities.sizes["scene"])
    seeds = _seeds_by_model(scores)
    variables = {}
    for name, own in overall.items():
        columns, deviations = [], []
        if seeds:
            deviations = [
                [own[at, 0].std(ddof=1) if len(at) > 1 else np.nan for at in seeds.values()]
            ]
            own = np.array([own[at].mean(axis=0) for at in seeds.values()])
        for values in (own, own - own[0]):
            columns += [values[:, 0], *np.quantile(values[:, 1:], [0.025, 0.975], axis=1)]
        variables[name] = (("method", "statistic"), np.column_stack([*columns, *deviations]))
    statistics = ["value", "low", "high", "difference", "difference_low", "difference_high"]
    statistics += ["deviation"] if seeds else []
    summary = xr.Dataset(
        variables, {"statistic": statistics}, {**scores.attrs, "scenes": counts[0]}
    )
    if seeds:
        return summary.assign_coords(method=list(seeds))
    return summary.assign_coords(scores["method"].reset_coords(drop=True).coords)


def _seeds_by_model(scores: xr.Dataset) -> dict[str, list[int]]:
    """For each model, the indices of its methods. It is empty if no method is a seed."""
    seeds: dict[str, list[int]] = {}
    if "model" in scores.coords and "model" not in scores.indexes:  # a sweep's dim has an index
        for at, model in enumerate(scores["model"].values.tolist()):
            seeds.setdefault(model, []).append(at)
    return seeds


def _by_method(scores: xr.Dataset) -> xr.Dataset:
    """Reshape the scores so that every variable has the dims (method, scene[, threshold])."""
    if "scene" not in scores.dims:
        scores = scores.expand_dims("scene")
    (scores,) = xr.broadcast(scores, exclude=["threshold"])
    others = [dim for dim in scores.dims if dim not in ("scene", "threshold")]
    if not others:
        scores = scores.expand_dims(method=[""])
    elif len(others) > 1:
        levels = ["name" if dim == "method" else dim for dim in others]
        scores = scores.rename(method="name") if "method" in others else scores
        scores = scores.stack(method=levels)
    elif others != ["method"]:
        scores = scores.rename({others[0]: "method"})
    return scores.transpose("method", "scene", ...)


def bootstrap_weights(count: int, resamples: int, seed: int) -> np.ndarray:
    """Each scene's weight (draw, scene) in the plain mean, and then in each resample."""
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    return np.vstack([np.ones(count), draws]) / count


def _resampled_means(scores: xr.Dataset, resamples: int, seed: int) -> dict[str, np.ndarray]:
    """Bootstrap means of each score, as (method, draw[, threshold]). Draw 0 is the plain mean."""
    if not (count := scores.sizes["scene"]):
        raise InputError("no scene has a score of every method.")
    weights = bootstrap_weights(count, resamples, seed)
    return {
        str(name): weights @ array.values if array.ndim == 3 else array.values @ weights.T
        for name, array in scores.data_vars.items()
    }


def _of_data_set(mean: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The data set's scores. Max F, max E and AP come from mean curves, as in the literature."""
    precision, recall = mean["precision_curve"], mean["recall_curve"]
    envelope = np.maximum.accumulate(precision, axis=-1)  # interpolated precision
    overall = mean | {
        "max_f": mean["f_curve"].max(axis=-1),
        "max_e": mean["e_curve"].max(axis=-1),
        "f": f_measure(mean["precision"], mean["recall"]),
        "ap": np.sum(envelope * -np.diff(recall, append=0), axis=-1),
        "recall_at_precision_90": np.max(recall * (precision >= 0.9), axis=-1),
        "precision_at_recall_90": np.max(precision * (recall >= 0.9), axis=-1),
    }
    return {name: overall[name] for name in STANDARD + PAPERS}

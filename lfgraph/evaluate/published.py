"""Table II of Zhang et al. 2017."""

_SCORES = ("precision", "recall", "f", "ap", "mae")
_ROWS = {
    "hfut": {
        "Zhang 2017": (0.5928, 0.6726, 0.6095, 0.6354, 0.1388),
        "DILF": (0.5186, 0.7147, 0.5537, 0.6221, 0.1578),
        "WSC": (0.5254, 0.6673, 0.5525, 0.4743, 0.1454),
        "LFS": (0.4753, 0.5354, 0.4880, 0.4718, 0.2214),
    },
    "lfsd": {
        "Zhang 2017": (0.8542, 0.7397, 0.8247, 0.8625, 0.1503),
        "DILF": (0.8271, 0.7916, 0.8186, 0.8787, 0.1363),
        "WSC": (0.8076, 0.6783, 0.7735, 0.6832, 0.1453),
        "LFS": (0.8115, 0.6083, 0.7534, 0.8161, 0.2072),
    },
}
#: The scores by data set and method.
PUBLISHED = {
    data_set: {method: dict(zip(_SCORES, row, strict=True)) for method, row in rows.items()}
    for data_set, rows in _ROWS.items()
}

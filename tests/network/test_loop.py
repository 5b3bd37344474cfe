import numpy as np
import pytest

import lfgraph

pytestmark = pytest.mark.torch


def walked(score_at, **options):
    """Walk one weight up from 0 for ten epochs. Give where it is left, and where it has been."""
    import torch

    from lfgraph.network.loop import fit

    module, path = torch.nn.Linear(1, 1, bias=False), []
    torch.nn.init.zeros_(module.weight)

    def validate():
        path.append(module.weight.item())
        return {"s_measure": np.array(score_at(path[-1]))}

    def losses():
        yield -module.weight.sum() * options.get("gain", 1)

    fitted = fit(
        module,
        losses,
        [torch.optim.SGD(module.parameters(), 1.0)],
        epochs=10,
        batches=1,
        validate=validate,
        is_fine_tuning=options.get("is_fine_tuning", False),
        progress=False,
    )
    return fitted, module.weight.item(), path


def test_the_best_epoch_is_kept():
    fitted, weight, path = walked(lambda w: [-abs(w - 3)])
    assert (fitted.epoch, fitted.is_averaged) == (3, False)
    assert weight == pytest.approx(3) and path[-1] > 6


@pytest.mark.parametrize(
    ("slopes", "is_averaged"),
    [
        ([0.1], False),  # a large gain counts even on one scene
        ([0.002, 0.0021, 0.0019, 0.002], False),  # a small gain on every scene
        ([0.01, -0.006, 0.008, -0.004], True),  # the same mean gain, which may be chance
    ],
)
def test_validation_decides_whether_to_average_with_the_start(slopes, is_averaged):
    fitted, weight, path = walked(lambda w: np.multiply(slopes, w), is_fine_tuning=True)
    assert fitted.is_averaged == is_averaged
    assert weight == pytest.approx(max(path) / (2 if is_averaged else 1))
    assert fitted.after["s_measure"] == pytest.approx(np.multiply(slopes, weight))


def test_weights_that_are_not_finite_are_refused():
    with pytest.raises(lfgraph.InputError, match="diverged in epoch 1"):
        walked(lambda w: [1.0], gain=np.nan)


def test_weights_that_are_finite_but_have_blown_up_are_refused():
    import torch

    from lfgraph.network.loop import fit

    module = torch.nn.Linear(1, 1)

    def losses():
        yield module(torch.ones(1)).square().sum()

    optimizer = torch.optim.SGD(module.parameters(), 1000.0)
    with pytest.raises(lfgraph.InputError, match="diverged"):
        fit(module, losses, [optimizer], epochs=1, batches=1, progress=False)

"""Classic models of colour saliency. Each makes `color_saliency`, (y, x) in [0, 1]."""

from lfgraph.nodes.color_models.boolean_maps import bms
from lfgraph.nodes.color_models.context import cb
from lfgraph.nodes.color_models.frequency import ft, sr
from lfgraph.nodes.color_models.global_contrast import hc, lc, rc, rc2
from lfgraph.nodes.color_models.hierarchical import hs
from lfgraph.nodes.color_models.low_rank import lr
from lfgraph.nodes.color_models.manifold_ranking import gbmr
from lfgraph.nodes.color_models.patch_distinctness import pca
from lfgraph.nodes.color_models.saliency_filters import sf

COLOR_MODELS = {
    model.__name__: model for model in (rc2, rc, hc, ft, lc, sr, sf, bms, gbmr, hs, pca, cb, lr)
}

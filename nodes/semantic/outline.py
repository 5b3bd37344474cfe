from lfgraph.core.node import node
from lfgraph.nodes.scaling import resize


@node(dims=("input_y", "input_x"), name="saliency")
def crisp(depth_refined, input_shape):
    return resize(depth_refined, input_shape)

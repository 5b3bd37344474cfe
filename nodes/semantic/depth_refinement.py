from lfgraph.core.node import node


@node()
def depth_refined(semantic_map, depth=None):
    return semantic_map

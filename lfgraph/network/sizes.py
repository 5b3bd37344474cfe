"""The sizes at which the networks work. All their pictures are square."""

PATCH = 14  # pixels a side, of what the backbone makes into a token
GRID = 28  # tokens a side
SIDE = PATCH * GRID  # pixels a side, of the picture that the backbone sees
DETAIL = 8 * GRID  # pixels a side, of the picture that the head sees and of its result
FUSION_SIDE = 128  # pixels a side, of all that the fusion sees

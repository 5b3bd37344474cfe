"""The sizes at which the networks work. All their pictures are square."""

PATCH = 14  # the side of one token's patch, in pixels
GRID = 28  # tokens per side
SIDE = PATCH * GRID  # the side of the backbone's input, in pixels
DETAIL = 8 * GRID  # the side of the head's picture input and of its output, in pixels
FUSION_SIDE = 128  # the side of the fusion's inputs, in pixels

"""What the clicks assume of transformers."""

import pytest


@pytest.mark.torch
def test_a_box_is_embedded_as_sam_2_was_trained():
    """That is as its two corners with the labels 2 and 3, and a padding point, which 4.56 lacks."""
    torch = pytest.importorskip("torch")
    sam = pytest.importorskip("transformers.models.sam2.modeling_sam2")
    encoder = sam.Sam2PromptEncoder(sam.Sam2PromptEncoderConfig())
    corners = torch.tensor([[[[100.0, 200.0], [700.0, 900.0]]]])
    as_points, _ = encoder(corners.clone(), torch.tensor([[[2, 3]]]), None, None)
    as_box, _ = encoder(None, None, corners.flatten(2), None)
    torch.testing.assert_close(as_box, as_points)

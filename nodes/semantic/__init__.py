"""Saliency from a frozen DINOv2 backbone and a small trained head. Only `_*` files need torch."""

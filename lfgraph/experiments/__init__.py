"""Tuning, ablation, training and the demo."""

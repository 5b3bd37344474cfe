"""A run's output folder: writing it safely, judging it, and opening it."""

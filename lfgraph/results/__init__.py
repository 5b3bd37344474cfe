"""A run's output folder: writing it safely, and judging which results are current."""

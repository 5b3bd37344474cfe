"""Paths on any file system, and the single files that commands write."""

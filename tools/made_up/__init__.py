"""Scenes with synthetic depth, on which the shipped fusion is trained."""

"""Scenes with made-up depth, on which the shipped fusion is trained."""

"""Scenes and data sets, whose pixels have not been read yet."""

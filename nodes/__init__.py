"""The image mathematics: NumPy in, NumPy out, one step or family to a file."""

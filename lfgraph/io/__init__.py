"""Finding and reading inputs, and the Zarr store. Pixels are read as they are."""

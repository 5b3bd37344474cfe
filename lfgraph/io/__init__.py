"""Finding and reading inputs, and the Zarr store. Pixel values are read unchanged."""

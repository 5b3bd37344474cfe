"""The boundary between the plain arrays of nodes and xarray, in both directions."""

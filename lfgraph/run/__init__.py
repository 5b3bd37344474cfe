"""The data-set runner: scenes through a Dask cluster into an output folder."""

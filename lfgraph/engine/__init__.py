"""Running a job on every scene of a data set, on a Dask cluster."""

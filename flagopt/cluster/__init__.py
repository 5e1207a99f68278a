"""Building and running on Dask workers, which share no disk with the study."""

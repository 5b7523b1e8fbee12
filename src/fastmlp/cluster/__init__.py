"""Training on a Dask cluster: `connection` reaches it, and `rounds` trains one network on it."""

"""Dask plumbing: reach a cluster, run functions on it, and cut collections into blocks of rows."""

from fastmlp.cluster.connection import Cluster, cluster_for, connected, result
from fastmlp.cluster.partitions import is_dask, row_blocks

__all__ = ["Cluster", "cluster_for", "connected", "is_dask", "result", "row_blocks"]

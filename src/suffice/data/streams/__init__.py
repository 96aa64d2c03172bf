"""Data that are read piece by piece: files, iterators, mapped arrays and Dask collections."""

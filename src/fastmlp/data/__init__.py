"""Files and named data sets, read into arrays."""

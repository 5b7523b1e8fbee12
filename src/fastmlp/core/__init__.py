"""What every other package may use: array types, errors, checks, threads and atomic files."""

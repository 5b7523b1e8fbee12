"""Files into cells, by one library call for each format."""

"""Picture files, folders and archives into arrays."""

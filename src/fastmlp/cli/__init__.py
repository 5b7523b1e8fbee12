"""The `fastmlp` command."""

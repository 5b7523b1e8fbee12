"""The one training loop (`trainer`), and its short form (`train`)."""

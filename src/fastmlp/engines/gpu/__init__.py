"""The array engine on PyTorch. The steps are those of `arrays`; here are their data, and their replay on a GPU."""

"""The kernels of convolutional layers. Start at `training.py`, then `passes.py`."""

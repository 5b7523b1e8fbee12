"""The mathematics, each piece written once as arithmetic over a namespace `xp` that the engine supplies."""

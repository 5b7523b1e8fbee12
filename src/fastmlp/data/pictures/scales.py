"""The scales that pictures' values usually lie on."""

USUAL_WHITES = (1, 255, 4095, 65535)  # in fractions, and in 8, 12 and 16 bits
OVERSHOOT = 1.25  # resampled floats pass white a little


def usual_white(brightest: float, is_whole: bool) -> int | None:
    """The least usual value of white that leaves room for `brightest`."""
    room = 1 if is_whole else OVERSHOOT
    return next((white for white in USUAL_WHITES if brightest <= room * white), None)

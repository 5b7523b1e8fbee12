from .detection import holds_pictures
from .download import fetch, is_fetched
from .files import open_picture
from .resizing import read_pictures
from .sets import Pictures, PictureSet
from .suffixes import PICTURE_SUFFIXES

__all__ = [
    "PICTURE_SUFFIXES",
    "PictureSet",
    "Pictures",
    "fetch",
    "holds_pictures",
    "is_fetched",
    "open_picture",
    "read_pictures",
]

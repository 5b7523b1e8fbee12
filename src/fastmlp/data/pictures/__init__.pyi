from .files import open_picture
from .resizing import read_pictures
from .sets import Pictures, PictureSet, holds_pictures

__all__ = ["PictureSet", "Pictures", "holds_pictures", "open_picture", "read_pictures"]

"""The names of picture files."""

# Raster formats only: Pillow would hand PostScript to another program.
SUFFIXES_BY_FORMAT = {
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".pbm", ".pgm", ".ppm", ".pnm"),
}
PICTURE_SUFFIXES = frozenset(suffix for suffixes in SUFFIXES_BY_FORMAT.values() for suffix in suffixes)
UNREAD_SUFFIXES = (".heic", ".heif")  # a phone's photos: to pass them over would lose pictures without a word
FILE_SUFFIXES = PICTURE_SUFFIXES.union(UNREAD_SUFFIXES)

"""An image is read as a viewer would show it: upright, opaque and in 8-bit RGB. The formats are JPEG, PNG, TIFF, GIF,
BMP, WebP, PNM, JPEG 2000 and AVIF, as far as your build of Pillow supports them.

Greyscale, palette and 1-bit images are converted to RGB. A CMYK image is converted to sRGB with its own colour profile,
or with Pillow's formula if it has none. The profile of an RGB image is not applied. Transparent pixels are shown on
white, and an EXIF rotation is applied. Of several frames or pages, the first is used.

A 16-bit image keeps its high byte, with a warning if that leaves it nearly black. A floating-point image must range
from 0 to 1, or from 0 to 255. Values that exceed the range by up to a quarter are clipped, and any other image is
refused.

A corrupt or truncated image is reported and left out, and the others are still described. This includes a PNG with too
few rows, and a JPEG whose data end before its last pixel. A JPEG has no checksum, so changed bytes inside one may not
be noticed.
"""

from __future__ import annotations

# Some of these cannot be read. They are listed so that such an image is reported, and not silently ignored.
_ENDINGS = (
    "jpg jpeg jpe jfif png gif bmp tif tiff webp pbm pgm ppm pnm jp2 j2k avif "
    "heic heif jxl dcm dng cr2 nef arw tga psd exr"
)
_SUFFIXES = frozenset(f".{ending}" for ending in _ENDINGS.split())


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].casefold() in _SUFFIXES

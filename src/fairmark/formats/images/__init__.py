"""Photographs, however they were saved, as a viewer shows them: upright, opaque, in 8-bit RGB."""

from __future__ import annotations

# With some that cannot be read, so that a folder's images are not passed over in silence.
_ENDINGS = (
    "jpg jpeg jpe jfif png gif bmp tif tiff webp pbm pgm ppm pnm jp2 j2k avif "
    "heic heif jxl dcm dng cr2 nef arw tga psd exr"
)
_SUFFIXES = frozenset(f".{ending}" for ending in _ENDINGS.split())


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].casefold() in _SUFFIXES

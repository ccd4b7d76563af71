"""TIFF pictures of floats or of 32 bits a channel, as renderers and scientific cameras write them."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
from PIL import ExifTags, Image

_GAMMA = 2.2
_BRIGHTEST_LIGHT = 16.0
"""Floats that mostly stay under this are linear light with white at 1. Larger ones are levels."""
_FLOAT = 3

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it would print what the error says


def _values(page: tifffile.TiffPage, path: Path) -> tuple[np.ndarray, int]:
    """(H, W, C), and the EXIF orientation that is still to be applied."""
    if page.samplesperpixel == 1 and page.bitspersample == 32:  # Pillow has more codecs, but only for grey
        with Image.open(path, formats=["TIFF"]) as image:
            return np.array(image, np.float32)[..., None], 1
    try:
        values = page.asarray().astype(np.float32)
    except (ValueError, ImportError, zlib.error, KeyError) as error:
        raise ValueError("its floats are damaged or packed in a rare way; save it uncompressed or as PNG") from error
    values = np.moveaxis(values, 0, -1) if page.axes == "SYX" else np.atleast_3d(values)
    return values, int(page.tags.valueof(ExifTags.Base.Orientation, 1))


def read_deep_tiff(path: Path, check_size: Callable[[int, int], None]) -> Image.Image | None:
    """The picture in bytes, or None if it is an ordinary TIFF or none."""
    with path.open("rb") as file:
        try:
            page = tifffile.TiffFile(file).pages.first
            is_deep = page.sampleformat == _FLOAT or page.bitspersample >= 32
        except Exception:  # damage takes many forms here, and Pillow names it better
            return None
        if not is_deep or page.samplesperpixel > 4 or page.imagedepth > 1:
            return None
        check_size(page.imagewidth, page.imagelength)
        values, orientation = _values(page, path)
    values = np.nan_to_num(values, copy=False, posinf=0).clip(min=0)
    colour = values[..., : 3 if values.shape[2] >= 3 else 1]
    bright = float(np.quantile(colour[::4, ::4], 0.99))
    if bright < _BRIGHTEST_LIGHT:
        colour[:] = colour.clip(max=1) ** (1 / _GAMMA)
    else:
        values /= max(bright, 255)
    image = Image.fromarray(
        (values.clip(max=1) * 255 + 0.5).astype(np.uint8).squeeze(2 if values.shape[2] == 1 else ())
    )
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return image

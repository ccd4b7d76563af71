"""The file behind a reference: its pixels, its EXIF data and, for a movie, its frames."""

from __future__ import annotations

import io
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.io.media import HEIF_SUFFIXES, MAX_PIXELS, exif_focal, open_video, read_picture
from ...core.io.orientation import upright
from ..armature.keying import set_frame_rate
from ..export.scene_camera import shown_orientation
from ..paths import as_stored, file_of
from ..properties import Reference

_FACTORY_RANGE = (1, 250)


def _packed_copy(path: Path) -> bpy.types.Image:
    """Of a picture that Blender cannot decode, upright. It keeps the path, for the lens in the file's EXIF."""
    from PIL import Image

    Image.fromarray(read_picture(path)).save(file := io.BytesIO(), "JPEG", quality=95)
    image = bpy.data.images.new(path.name, 1, 1)
    image.pack(data=file.getvalue(), data_len=file.tell())
    image.source, image.filepath_raw = "FILE", as_stored(path)
    return image


def load_image(path: Path) -> bpy.types.Image:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.suffix.lower() in HEIF_SUFFIXES:
        return _packed_copy(path)
    try:
        image = bpy.data.images.load(as_stored(path), check_existing=True)
    except RuntimeError as error:
        raise InputError(f"{path}: cannot be read") from error
    if not (image.is_dirty or image.packed_file):
        image.reload()  # the file may have been saved anew since it was last opened
    if not 0 < image.size[0] * image.size[1] <= MAX_PIXELS:
        if not image.users:
            bpy.data.images.remove(image)
        raise InputError(
            f"{path}: not a picture or movie that Blender can read, of up to {MAX_PIXELS // 10**6} megapixels"
        )
    return image


def source_path(reference: Reference) -> Path | None:
    image = reference.image
    path = file_of(image) if image else None
    return path if path and path.is_file() else None


def movie_frame(reference: Reference, scene_frame: int) -> int:
    user = reference.empty.image_user
    return min(max(scene_frame - user.frame_start + 1, 1), max(user.frame_duration, 1)) + user.frame_offset


def take_movies_time(scene: bpy.types.Scene, reference: Reference) -> list[str]:
    """A file with nothing in time takes its first movie's rate and, if no range was set, its length. Gives notes."""
    path, is_first = source_path(reference), len(scene.pose_lift.references) == 1
    if not (path and reference.image.source == "MOVIE" and is_first) or bpy.data.actions or bpy.data.sounds:
        return []
    with suppress(InputError):  # Blender plays some movies that cannot be detected
        set_frame_rate(scene, fps := open_video(path).fps or scene.render.fps)
        if (scene.frame_start, scene.frame_end) == _FACTORY_RANGE:
            scene.frame_end = reference.frame + reference.image.frame_duration - 1
        return [f"the scene now runs at the movie's {fps:.4g} frames a second, to frame {scene.frame_end}"]
    return []


def read_exif(reference: Reference) -> None:
    """Blender ignores EXIF, by which phones say which way is up."""
    packed, path = reference.image.packed_file, source_path(reference)
    reference.orientation = shown_orientation(path, reference.image.source == "MOVIE", packed and packed.data)
    with suppress(InputError):  # a movie, or a format that only Blender reads
        reference.exif_focal = (path and exif_focal(path)) or 0
        reference.lens_source = "EXIF" if reference.exif_focal else "ESTIMATE"


def upright_pixels(reference: Reference) -> np.ndarray:
    """(H, W, 3) bytes, top row first. What is transparent becomes white, like paper."""
    image = reference.image
    if not image or not len(image.pixels):
        raise InputError(f"{reference.name}: the picture is missing")
    values = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(values)
    values = values.reshape(image.size[1], image.size[0], -1)[::-1].clip(0, 1)
    colour = values[..., :3] ** (1 / 2.2) if image.is_float else values[..., :3]
    if values.shape[2] == 4:
        colour = 1 + (colour - 1) * values[..., 3:]
    return np.ascontiguousarray(upright((colour * 255 + 0.5).astype(np.uint8), reference.orientation))

"""Pictures, folders of pictures and videos, as upright RGB arrays."""

from __future__ import annotations

import re
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..windows_runtime import find_stray_libraries
from .landmarks.series import VIDEO_SUFFIXES, natural_order

if TYPE_CHECKING:
    import numpy as np

HEIF_SUFFIXES = (".heic", ".heif", ".hif")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".tga", *HEIF_SUFFIXES)
MAX_PIXELS = 128_000_000
MAX_VIDEO_PIXELS = 8192 * 4608
MAX_SIDE = 65_535
MAX_FRAMES = 500_000

_PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "GIF", "TGA")
# Playlists and other formats that name further files or addresses are not opened, whatever the suffix.
_VIDEO_FORMATS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,ogg,asf,gif"
_DIAGONAL_35MM = 43.27
_TIMED = 20_000  # frames whose stamps are read to find the rate: ten minutes, without reading a whole film


@dataclass(frozen=True)
class Footage:
    """Frames that are decoded one at a time."""

    unread: Callable[[], Iterator[tuple[int, Callable[[], np.ndarray]]]]
    """Yields each frame's number, from 1, and a function that makes its pixels (H, W, 3), later or on any thread."""
    count: int
    """For a video, the header's estimate."""
    fps: float | None = None

    def frames(self) -> Iterator[tuple[int, np.ndarray]]:
        return ((number, pixels()) for number, pixels in self.unread())


def pictures_in(folder: Path) -> list[Path]:
    """A folder's pictures, with 2 before 10."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() in PICTURE_SUFFIXES and path.name[0] != ".")
    return sorted(paths, key=lambda path: (natural_order(path.name.casefold()), path.name))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def is_media(path: Path) -> bool:
    return bool(pictures_in(path)) if path.is_dir() else path.suffix.lower() in PICTURE_SUFFIXES + VIDEO_SUFFIXES


def _check_size(path: Path, width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise InputError(f"{path}: {width} × {height} pixels is past the limit of {limit / 1e6:.0f} megapixels")
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path}: {width} × {height} pixels is past the limit of {MAX_SIDE:,} a side")


def _start(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(8)
    return b""


def _deep_tiff(path: Path) -> Any:
    """A TIFF of floats or of 32 bits, which Pillow refuses or clips, as a picture of bytes. None for any other file."""
    if _start(path)[:2] not in (b"II", b"MM") or not find_spec("tifffile"):
        return None
    from .deep_tiff import read_deep_tiff

    return read_deep_tiff(path, lambda width, height: _check_size(path, width, height, MAX_PIXELS))


@contextmanager
def _opened_picture(path: Path) -> Iterator[Any]:
    from PIL import Image, UnidentifiedImageError

    Image.init()
    with suppress(ImportError):  # loaded only for such a file, whatever its suffix says
        if "HEIF" not in Image.OPEN and _start(path)[4:8] == b"ftyp":
            find_stray_libraries("pillow_heif")
            import_module("pillow_heif").register_heif_opener()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of odd metadata, and of sizes that are checked here
            formats = [name for name in _PICTURE_FORMATS if name in Image.OPEN]
            with _deep_tiff(path) or Image.open(path, formats=formats) as image:
                _check_size(path, image.width, image.height, MAX_PIXELS)
                yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: the picture is past the limit of {MAX_PIXELS / 1e6:.0f} megapixels") from error
    except UnidentifiedImageError as error:
        if path.suffix.lower() in HEIF_SUFFIXES and not find_spec("pillow_heif"):
            raise InputError(f"{path}: HEIC needs pillow-heif, which comes with Pose Lift's `detect` extra") from error
        raise InputError(f"{path}: not a picture in a known format ({', '.join(_PICTURE_FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read as a picture: {getattr(error, 'strerror', None) or error}") from error


def read_picture(path: Path) -> np.ndarray:
    """(H, W, 3) bytes, turned as its EXIF says. What is transparent becomes white, like paper."""
    import numpy as np
    from PIL import Image, ImageOps

    with _opened_picture(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def exif_focal(path: Path) -> float | None:
    """The focal length in pixels, if the camera recorded its 35 mm equivalent."""
    from PIL import ExifTags

    with _opened_picture(path) as image:
        millimetres = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
        if not isinstance(millimetres, int) or not 8 <= millimetres <= 2000:
            return None
        return millimetres / _DIAGONAL_35MM * (image.width**2 + image.height**2) ** 0.5


def open_pictures(paths: Sequence[Path]) -> Footage:
    return Footage(lambda: enumerate((partial(read_picture, path) for path in paths), 1), len(paths))


@contextmanager
def _opened_video(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        import av
    except ImportError as error:
        raise InputError(f"{path}: videos need PyAV (av), which comes with Pose Lift's `detect` extra") from error
    limit = {"max_pixels": str(MAX_VIDEO_PIXELS)}
    options: dict[str, Any] = {"options": {"format_whitelist": _VIDEO_FORMATS, **limit}}
    if int(av.__version__.split(".")[0]) < 19:  # these refuse a title that is not UTF-8
        options["metadata_errors"] = "ignore"
    try:
        with path.open("rb") as file, av.open(file, "r", **options) as video:
            stream: Any = video.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise InputError(f"{path}: holds no video that can be decoded")
            _check_size(path, stream.codec_context.width, stream.codec_context.height, MAX_VIDEO_PIXELS)
            stream.codec_context.options = limit
            yield video, stream
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: cannot be read as a video: {error.strerror or error}") from error


def _frame_rate(video: Any, stream: Any) -> float:
    """The header's rate or, where frames come unevenly, one at which each has a number of its own."""
    nominal, average = float(stream.guessed_rate or 0), float(stream.average_rate or 0)
    if nominal == 2 * average > 0 and stream.codec_context.name in ("h264", "mpeg2video"):  # two fields a frame
        return average
    if abs(nominal - average) < 0.002 * nominal and video.format.name.startswith(("mov", "avi")):
        return nominal  # only these headers count the frames
    import numpy as np

    from .timing import even_clock

    stamps = np.unique([each.pts for each in islice(video.demux(stream), _TIMED) if each.pts is not None])
    if len(stamps) < 3:
        return nominal or average
    return even_clock(stamps * float(stream.time_base), nominal)[1]


def open_video(path: Path, first: int = 1, last: int | None = None) -> Footage:
    """These frames of a video. They are numbered by their time, so that a dropped frame leaves a gap."""
    with _opened_video(path) as (video, stream):
        fps = _frame_rate(video, stream)
        if not 0 < fps <= 10_000:
            raise InputError(f"{path}: the video has no usable frame rate")
        count = min(stream.frames or round((video.duration or 0) / 1e6 * fps), last or 2**62) - first + 1
    too_long = f"{path}: the video is past the limit of {MAX_FRAMES:,} frames"
    if count > MAX_FRAMES:
        raise InputError(too_long)

    def frames() -> Iterator[tuple[int, Callable[[], np.ndarray]]]:
        shown, turn = first - 1, None
        with _opened_video(path) as (video, stream):
            for number, frame in _numbered(video, stream, fps, first):
                if number >= first + MAX_FRAMES:
                    raise InputError(too_long)
                if turn and number <= shown:  # stamps that crowd each other lose no frame
                    number = shown + 1
                if last and number > last:
                    break
                if number > shown:
                    shown, turn = number, turn or _display_turn(frame)
                    width = round(frame.width * min(max(stream.sample_aspect_ratio or 1, 0.25), 4))
                    yield number, partial(_upright, frame, width, turn)
        if shown < first:
            raise InputError(f"{path}: the video has no frame {first} that can be decoded")

    return Footage(frames, max(count, 0), fps)


def _upright(frame: Any, width: int, orientation: int) -> np.ndarray:
    import numpy as np

    from .orientation import upright

    return np.ascontiguousarray(upright(frame.to_ndarray(width=width, format="rgb24"), orientation))


def _numbered(video: Any, stream: Any, fps: float, first: int) -> Iterator[tuple[int, Any]]:
    """Decoded frames, from `first` or somewhat before it."""
    start: Any = None
    for index, frame in enumerate(video.decode(stream)):
        start = start if index else frame.time
        timed = start is not None and frame.time is not None
        if timed and first > 2 * fps + 1 and video.format.name.startswith(("mov", "matroska")):  # these seek exactly
            video.seek(int((start + first / fps - 1) / stream.time_base), stream=stream)
            yield from ((1 + round((frame.time - start) * fps), frame) for frame in video.decode(stream))
            return
        yield 1 + (round((frame.time - start) * fps) if timed else index), frame


def _display_turn(frame: Any) -> int:
    """The frame's display matrix as an EXIF orientation. `frame.rotation` would take a mirror for half a turn."""
    from .orientation import of_display_matrix

    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return of_display_matrix(a, b, c, d)


def video_orientation(path: Path) -> int:
    """The turn or mirror that makes a video's stored frames upright, as an EXIF orientation."""
    with _opened_video(path) as (video, stream):
        frame = next(video.decode(stream), None)
        return _display_turn(frame) if frame else 1


def open_sequence(path: Path, first: int, last: int, fps: float) -> Footage:
    """The pictures that are named like this one but for their last number, which is their frame's."""
    numbered = re.compile(r"(.*?)(\d+)(\D*)")
    ours, paths = numbered.fullmatch(path.stem), {}
    for other in path.parent.iterdir():
        match = numbered.fullmatch(other.stem)
        if ours and match and other.suffix == path.suffix and match.group(1, 3) == ours.group(1, 3):
            paths[int(match[2])] = other
    numbers = sorted(number for number in paths if first <= number <= last)
    if not numbers:
        raise InputError(f"{path}: the sequence has no picture numbered from {first} to {last}")
    return Footage(lambda: ((each, partial(read_picture, paths[each])) for each in numbers), len(numbers), fps)


def open_footage(path: Path) -> Footage:
    """A picture, a folder of pictures or a video."""
    if is_video(path):
        return open_video(path)
    paths = pictures_in(path) if path.is_dir() else [path]
    if not paths:
        raise InputError(f"{path}: the folder holds no pictures ({', '.join(PICTURE_SUFFIXES)})")
    return open_pictures(paths)


def first_picture(path: Path) -> np.ndarray:
    return next(open_footage(path).frames())[1]

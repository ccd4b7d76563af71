"""The TOML file in which Pose2Sim, Anipose and FreeMoCap keep their cameras. Its numbers mean what OpenCV's do."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..body import rotations
from ..errors import InputError, listed
from ..limits import MAX_VIEWS
from .text import naming, read_text

MAX_BYTES = 2**20
_LARGEST = 1e9
_PLAIN_COEFFICIENTS, _FISHEYE_COEFFICIENTS = 8, 4
_CAMERA_NUMBER = re.compile(r"cam(?:era)?[\W_]*(\d{1,9}|[a-z](?![a-z]))")


@dataclass(frozen=True)
class MeasuredCamera:
    name: str
    size: tuple[int, int] | None
    matrix: np.ndarray
    """(3, 3) from the plane at a depth of 1 to pixels."""
    distortions: np.ndarray
    """k1, k2, p1, p2 and k3 to k6; or for a fish-eye k1 to k4."""
    is_fisheye: bool
    rotation: np.ndarray
    translation: np.ndarray
    """From the world to camera space, in a unit that the file does not state."""


def _numbers(table: dict[str, Any], key: str, *shapes: tuple[int, ...]) -> np.ndarray:
    if key not in table:
        raise InputError(f"it has no {key}")
    try:
        values = np.array(table[key], float).squeeze()
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"its {key} is not a list of numbers") from None
    if shapes and values.shape not in shapes:
        raise InputError(f"its {key} must have {' × '.join(map(str, shapes[0]))} numbers")
    if not (np.abs(values) < _LARGEST).all():
        raise InputError(f"its {key} has a number that is not finite, or is past {_LARGEST:.0e}")
    return values


def camera_from(title: str, table: dict[str, Any]) -> MeasuredCamera:
    matrix, turn = _numbers(table, "matrix", (3, 3)), _numbers(table, "rotation", (3,), (3, 3))
    if min(matrix[0, 0], matrix[1, 1]) < 1 or matrix[1, 0] or matrix[2].tolist() != [0, 0, 1]:
        raise InputError("its matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels")
    rotation = rotations.to_matrix(rotations.from_rotvec(turn)) if turn.ndim == 1 else turn
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
        raise InputError("its rotation is not one")
    is_fisheye = table.get("fisheye") is True
    count = _FISHEYE_COEFFICIENTS if is_fisheye else _PLAIN_COEFFICIENTS
    given = _numbers(table, "distortions").ravel() if "distortions" in table else np.zeros(0)
    if given[count:].any():
        raise InputError(f"it has {len(given)} distortions, and only the first {count} are understood")
    width, height = _numbers(table, "size", (2,)).round().astype(int).tolist() if "size" in table else (0, 0)
    size = (width, height) if min(width, height) > 0 else None
    distortions, translation = np.append(given, np.zeros(count))[:count], _numbers(table, "translation", (3,))
    return MeasuredCamera(str(table.get("name", title)), size, matrix, distortions, is_fisheye, rotation, translation)


def as_table(camera: MeasuredCamera) -> dict[str, Any]:
    """What `camera_from` reads."""
    arrays = {key: getattr(camera, key).tolist() for key in ("matrix", "distortions", "rotation", "translation")}
    return {"name": camera.name, "size": camera.size or (0, 0), "fisheye": camera.is_fisheye, **arrays}


def read_calibration(path: Path) -> list[MeasuredCamera]:
    """The cameras in the file's order."""
    with naming(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a calibration may have {MAX_BYTES >> 20} MiB at most")
        try:
            tables = tomllib.loads(read_text(path))
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}") from error
        cameras = []
        for title, table in tables.items():
            if isinstance(table, dict) and not {"matrix", "rotation", "translation"}.isdisjoint(table):
                try:
                    cameras.append(camera_from(title, table))
                except InputError as error:
                    raise InputError(f"camera {title!r:.40}: {error}") from error
        if not cameras:
            raise InputError("it holds no camera: a table with a matrix, a rotation and a translation")
        return cameras


def _words(text: str) -> str:
    """Such as ` cam 1 json `, which `cam_01` is part of and `cam_10` is not."""
    return f" {' '.join(word.lstrip('0') or '0' for word in re.findall(r'[0-9]+|[a-z]+', text.lower()))} "


def _named_in(camera: MeasuredCamera, source: str) -> int:
    """2 if a source's name holds the camera's, 1 if both give a camera the same number or letter, or else 0."""
    own, theirs = (_CAMERA_NUMBER.findall(_words(text)) for text in (camera.name, source))
    if len(words := _words(camera.name).split()) == 1:
        own = own or words
        if own[0].isdigit() or len(own[0]) == 1:  # a bare `1` or `A` is not the take's number
            return int(own[-1:] == theirs[-1:]) if theirs else int(own == _words(source).split())
    return 2 if _words(camera.name) in _words(source) else int(bool(own) and own[-1:] == theirs[-1:])


def cameras_of(cameras: Sequence[MeasuredCamera], sources: Sequence[Path | None]) -> list[MeasuredCamera]:
    """One for each source: by the names of the files or their folders, or else in the same order."""
    for names in (
        [each.stem if each else "" for each in sources],
        [each.parent.name if each else "" for each in sources],
    ):
        scores = np.array([[_named_in(camera, name) for camera in cameras] for name in names])
        chosen, best = scores.argmax(1), scores.max(1, keepdims=True)
        if best.all() and ((scores == best).sum(1) == 1).all() and len(set(chosen)) == len(chosen):
            return [cameras[number] for number in chosen]
    if len(cameras) != len(sources):
        named = listed([f"{camera.name!r:.40}" for camera in cameras], MAX_VIEWS)
        raise InputError(
            f"it has {len(cameras)} cameras for {len(sources)} views; name each input like its camera: {named}"
        )
    return list(cameras)

"""Clips and repairs as the bytes that are saved in the .blend: compressed .npz archives."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.hand_skeleton import FINGER_BONES, HAND_LENGTH_NAMES, HAND_POINTS
from ..body.hands import Hands
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.solution import Solution
from ..body.stored import NAMES, stored_lengths, stored_rotations
from ..body.surface import SUPPORT_NAMES
from ..errors import InputError
from ..io.calibration import as_table, camera_from
from ..storage import load_arrays
from .clip import Clip, Repair, Track

VERSION = 1
MAX_FRAMES = 500_000
"""With fingers, a longer clip might expand past the limit of an archive."""
_UNIT = np.iinfo(np.int16).max
"""A quaternion's parts are whole numbers up to this, which keeps a hand within 0.1 mm of its place."""
_ABOUT_LANDMARKS = ("names", "fps", "image_size", "marking", "focal")
_CAMERA = ("rotation", "translation", "focal", "centre", "nominal_depth")
_SHAPES: dict[str, tuple[int | None, ...]] = {
    **dict.fromkeys(("weights", "lengths", "uncertainty", "contacts"), (None,)),
    **dict.fromkeys(("root", "camera_translation"), (3,)),
    **dict.fromkeys(("camera_centre", "hands_known"), (2,)),
    "points": (None, 2),
    "wxyz": (None, 4),
    "camera_rotation": (3, 3),
    "hand_depths": (2, len(HAND_POINTS)),
    "hands_apart": (2, 3, 4),
    "hands_wxyz": (2, len(FINGER_BONES), 4),
    "hands_lengths": (2, len(HAND_LENGTH_NAMES)),
}
"""Of one frame; any other array has one number a frame. None is a size that the stored names decide."""
_Read = TypeVar("_Read")


def _whole(wxyz: np.ndarray) -> np.ndarray:
    return np.rint(rotations.normalised(wxyz) * _UNIT).astype(np.int16)


def _packed(kind: str, track: Track, about: dict[str, Any], **more: np.ndarray) -> bytes:
    landmarks, solution, motion = track.landmarks, track.solution, track.solution.motion
    about |= {"landmarks": {name: getattr(landmarks, name) for name in _ABOUT_LANDMARKS}, "supports": SUPPORT_NAMES}
    rough = {"weights": landmarks.weights, "uncertainty": solution.uncertainty, "doubt": track.doubt}
    rough["hand_depths"] = landmarks.hand_depths
    fine: dict[str, Any] = {"points": landmarks.points, "root": motion.root, "lengths": motion.lengths}
    fine |= {f"camera_{name}": getattr(solution.camera, name) for name in _CAMERA}
    arrays = {
        "frames": landmarks.frames,
        "wxyz": _whole(motion.wxyz),
        "contacts": solution.contacts,
        "shots": solution.shots,
    }
    if hands := motion.hands:
        arrays |= {"hands_wxyz": _whole(hands.wxyz), "hands_known": hands.known, "hands_alone": hands.alone}
        fine |= {"hands_lengths": hands.lengths, "hands_apart": hands.apart}
    for precision, group in ((np.float16, rough), (np.float32, fine)):
        arrays |= {name: values.astype(precision) for name, values in group.items() if values is not None}
    # With time as the last axis, like values are neighbours, and compress better.
    present: dict[str, Any] = {name: values.T.copy() for name, values in (arrays | more).items() if values is not None}
    np.savez_compressed(
        file := io.BytesIO(), kind=kind, version=VERSION, about=json.dumps(about | NAMES, default=float), **present
    )
    return file.getvalue()


def _track(arrays: dict[str, np.ndarray], about: dict[str, Any]) -> Track:
    seen = about["landmarks"]
    size = seen["image_size"] and (int(seen["image_size"][0]), int(seen["image_size"][1]))
    landmarks = Landmarks.from_points(
        seen["names"], arrays["points"], arrays["weights"], arrays["frames"], seen["fps"], size, seen["marking"]
    )
    wxyz = stored_rotations(rotations.normalised(arrays["wxyz"] / _UNIT), about)
    motion = Motion(arrays["root"], wxyz, stored_lengths(arrays["lengths"], about))
    if "hands_wxyz" in arrays:
        fingers = rotations.normalised(arrays["hands_wxyz"] / _UNIT)
        known, lengths, alone = (arrays[f"hands_{name}"] for name in ("known", "lengths", "alone"))
        motion = replace(motion, hands=Hands(fingers, known, lengths, alone, arrays.get("hands_apart")))
    if (contacts := arrays.get("contacts")) is not None:
        columns = [about["supports"].index(name) if name in about["supports"] else -1 for name in SUPPORT_NAMES]
        contacts = np.pad(contacts, ((0, 0), (0, 1)))[:, columns]
    rotation, translation, focal, centre = (arrays[f"camera_{name}"] for name in _CAMERA[:4])
    camera = Camera(rotation, translation, focal, centre, arrays.get("camera_nominal_depth"))
    solution = Solution(motion, camera, arrays.get("uncertainty"), contacts, arrays.get("shots"))
    return Track(
        replace(landmarks, focal=seen["focal"], hand_depths=arrays.get("hand_depths")), solution, arrays["doubt"]
    )


def _check(arrays: dict[str, np.ndarray]) -> None:
    for name, values in arrays.items():
        shape = (len(arrays["frames"]), *_SHAPES.get(name, ()))
        if values.ndim != len(shape) or any(
            size not in (None, found) for size, found in zip(shape, values.shape, strict=True)
        ):
            raise ValueError(f"its {name} have the shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError(f"its {name} are not all numbers")


def _unpacked(data: bytes, name: str, kind: str, read: Callable[[Track, dict[str, np.ndarray], Any], _Read]) -> _Read:
    stored = load_arrays(Path(name), kind, VERSION, data)
    try:
        about = json.loads(str(stored.pop("about")))
        arrays = {
            key: np.ascontiguousarray(values.T, float if values.dtype.kind == "f" else None)
            for key, values in stored.items()
        }
        _check(arrays)
        return read(_track(arrays, about), arrays, about)
    except (KeyError, ValueError, TypeError, IndexError, AttributeError, OverflowError, InputError) as error:
        raise InputError(f"{name}: the stored {kind} is damaged: {error}") from error


def _clip(track: Track, arrays: dict[str, np.ndarray], about: dict[str, Any]) -> Clip:
    return Clip(track, arrays["numbers"], camera_from("lens", about["lens"]) if about.get("lens") else None)


def pack_clip(clip: Clip) -> bytes:
    return _packed("clip", clip.track, {"lens": clip.lens and as_table(clip.lens)}, numbers=clip.numbers)


def unpack_clip(data: bytes, name: str) -> Clip:
    """`name` is for messages."""
    return _unpacked(data, name, "clip", _clip)


def pack_repair(repair: Repair) -> bytes:
    return _packed("repair", repair.track, {"start": repair.start})


def unpack_repair(data: bytes, name: str) -> Repair:
    return _unpacked(data, name, "repair", lambda track, _, about: Repair(int(about["start"]), track))

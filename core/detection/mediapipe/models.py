"""Finding MediaPipe's pose and hand models, which are a dependency and no part of the project."""

from __future__ import annotations

import hashlib
import os
from importlib.util import find_spec
from pathlib import Path

from ...errors import InputError
from ...storage import PRESETS, cache_folder

PERSON_MODEL, LANDMARK_MODEL = "pose_detection.tflite", "pose_landmark_heavy.tflite"
PALM_MODEL, HAND_CROP_MODEL, HAND_MODEL = (
    "palm_detection_full.tflite",
    "hand_recrop.tflite",
    "hand_landmark_full.tflite",
)
SHA256 = {
    PERSON_MODEL: "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    LANDMARK_MODEL: "59e42d71bcd44cbdbabc419f0ff76686595fd265419566bd4009ef703ea8e1fe",
    PALM_MODEL: "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
    HAND_CROP_MODEL: "67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d",
    HAND_MODEL: "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
}


def download_folder() -> Path:
    """The user's chosen folder for the models, or the cache."""
    return Path(os.environ.get("POSE_LIFT_MODELS") or cache_folder() / "detector")


def model_folder() -> Path | None:
    """The first folder that holds all the models: the user's, or the one bundled with the extension."""
    folders = (download_folder(), PRESETS / "detector")
    return next((folder for folder in folders if all((folder / name).is_file() for name in SHA256)), None)


def unavailable() -> str | None:
    """Why nothing can be detected here, or None."""
    if find_spec("ai_edge_litert") is None:
        if __name__.startswith("bl_ext."):  # an extension bundles it wherever it exists
            return "detection needs LiteRT, which has no build for this kind of computer"
        return "detection needs LiteRT (ai-edge-litert): install Pose Lift with its `detect` extra"
    if model_folder() is None:
        return f"the detector's models are not in {download_folder()}: run `pose-lift get-models`"
    return None


def is_genuine(name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256[name]


def read_model(name: str) -> bytes:
    """One model, checked: the runtime trusts what it is given."""
    folder = model_folder()
    if folder is None or unavailable():
        raise InputError(unavailable())
    content = (folder / name).read_bytes()
    if not is_genuine(name, content):
        raise InputError(f"{folder / name}: damaged, or not the expected model; run `pose-lift get-models`")
    return content

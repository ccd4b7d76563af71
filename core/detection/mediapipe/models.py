"""Finding and fetching MediaPipe's two pose models, which are a dependency and no part of the project."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

from ...errors import InputError, setting
from ...storage import PRESETS, atomic_path, cache_folder

PACKAGE = "mediapipe==0.10.21"
"""The makers' last release that holds the pose models."""

PERSON_MODEL, LANDMARK_MODEL = "pose_detection.tflite", "pose_landmark_full.tflite"
SHA256 = {
    PERSON_MODEL: "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    LANDMARK_MODEL: "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
}
NOTICE = f"""{PERSON_MODEL} and {LANDMARK_MODEL} are unchanged copies from the Python package {PACKAGE}.
Copyright The MediaPipe Authors (Google). Licensed under the Apache License 2.0; see LICENSE.
"""
# Only two data files are taken from the wheel, so every machine asks for the same one.
_ONE_WHEEL = ("--no-deps", "--only-binary=:all:", "--python-version=3.11", "--platform=manylinux_2_28_x86_64")


def download_folder() -> Path:
    """The user's chosen folder for the models, or the cache."""
    return Path(os.environ.get("POSE_LIFT_MODELS") or cache_folder() / "detector")


def model_folder() -> Path | None:
    """The first folder that holds both models: the user's, or the one bundled with the extension."""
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


def _is_genuine(name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256[name]


def read_model(name: str) -> bytes:
    """One model, checked: the runtime trusts what it is given."""
    folder = model_folder()
    if folder is None or unavailable():
        raise InputError(unavailable())
    content = (folder / name).read_bytes()
    if not _is_genuine(name, content):
        raise InputError(f"{folder / name}: damaged, or not the model of {PACKAGE}; run `pose-lift get-models`")
    return content


def fetch_models(folder: Path, wheel: Path | None = None) -> None:
    """Put the models and their licence into `folder`, from the makers' wheel. Without one, pip downloads it."""
    if (folder / "NOTICE").is_file() and all(
        (folder / name).is_file() and _is_genuine(name, (folder / name).read_bytes()) for name in SHA256
    ):
        return
    with tempfile.TemporaryDirectory() as scratch:
        files = _unpack(wheel or _download(Path(scratch)))
    for name, content in files.items():
        with atomic_path(folder / name) as path:
            path.write_bytes(content)


def _download(folder: Path) -> Path:
    command = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", *_ONE_WHEEL, PACKAGE]
    done = subprocess.run([*command, "--dest", str(folder)], capture_output=True, text=True, check=False)
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or ["no reason given"])[-1]
        raise InputError(
            f"pip could not download {PACKAGE} ({cause}); pass a copy of its wheel with " + setting("wheel")
        )
    return next(folder.glob("*.whl"))


def _unpack(wheel: Path) -> dict[str, bytes]:
    members = {
        PERSON_MODEL: f"mediapipe/modules/pose_detection/{PERSON_MODEL}",
        LANDMARK_MODEL: f"mediapipe/modules/pose_landmark/{LANDMARK_MODEL}",
        "LICENSE": f"{PACKAGE.replace('==', '-')}.dist-info/LICENSE",
    }
    try:
        with zipfile.ZipFile(wheel) as archive:
            files = {name: archive.open(member).read(2**24) for name, member in members.items()}
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{wheel}: not a wheel of {PACKAGE}: {error}") from error
    for name in SHA256:
        if not _is_genuine(name, files[name]):
            raise InputError(f"{wheel}: {name} does not have the expected SHA-256")
    return {**files, "NOTICE": NOTICE.encode()}

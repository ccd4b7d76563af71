"""Build the Blender extension into dist/: one zip for each platform, with its wheels and the detector's models."""

from __future__ import annotations

import argparse
import json
import shutil
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

from environment import PROGRAMS, PYTHON, ROOT, prepare, run

CONTENTS = ("__init__.py", "api.py", "LICENSE", "README.md", "cli", "core", "pose_lift_addon", "presets")

# Blender's name for a platform: pip's names, those of the oldest systems first.
PLATFORMS = {
    "linux-x64": ("manylinux2014_x86_64", "manylinux_2_27_x86_64", "manylinux_2_28_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_12_0_arm64", "macosx_14_0_arm64"),
    "macos-x64": ("macosx_11_0_x86_64",),
}
# Blender 4.2 to 5.0 have Python 3.11 and NumPy 1; later ones have Python 3.13 and NumPy 2.
SCIPY = {"3.11": "scipy==1.15.3", "3.13": "scipy==1.18.1"}
COMMON = ("pillow==13.0.0", "platformdirs==4.16.0", "threadpoolctl==3.8.0", "tqdm==4.70.2")
DETECTOR = ("ai-edge-litert==2.4.1", "av==18.1.1", "pillow-heif==1.9.0", "tifffile==2026.3.3")
INTEL_MAC = "macos-x64"  # It has no LiteRT, and no Blender after 4.5.
# The oldest Blender seen to choose among wheels for two Pythons. 4.2.0 takes the wrong ones.
OLDEST_FOR_TWO_PYTHONS = "4.2.13"


def download_wheels(platform: str, pythons: Sequence[str], folder: Path) -> None:
    tags = [f"--platform={tag}" for tag in PLATFORMS[platform]]
    for python in pythons:
        wanted = (SCIPY[python], *COMMON, *(() if platform == INTEL_MAC else DETECTOR))
        options = ("--quiet", "--no-deps", "--only-binary=:all:", f"--python-version={python}", f"--dest={folder}")
        run(PYTHON, "-m", "pip", "download", *options, *tags, *wanted)


def blender_builder() -> Path:
    """The program behind `blender --command extension`, which comes with bpy."""
    return next(PROGRAMS.parent.glob("[Ll]ib/**/bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))


def build(platform: str, python: str | None, models: Path) -> None:
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    stated = tomllib.loads(manifest)
    pythons = ["3.11"] if platform == INTEL_MAC else [python] if python else list(SCIPY)
    if len(pythons) > 1:
        manifest = manifest.replace(f'"{stated["blender_version_min"]}"', f'"{OLDEST_FOR_TWO_PYTHONS}"')
    target = ROOT / "dist" / f"pose_lift-{stated['version']}-{platform}{f'-python{python}' if python else ''}.zip"
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        for name in CONTENTS:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, stage / name, ignore=shutil.ignore_patterns("__pycache__", "detector"))
            else:
                shutil.copy(ROOT / name, stage)
        if platform != INTEL_MAC:
            shutil.copytree(models, stage / "presets" / "detector")
        download_wheels(platform, pythons, stage / "wheels")
        wheels = sorted(f"./wheels/{wheel.name}" for wheel in (stage / "wheels").iterdir())
        added = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels, indent=4)}\n"
        (stage / "blender_manifest.toml").write_text(added + manifest, encoding="utf-8")
        run(PYTHON, blender_builder(), "build", "--source-dir", stage, "--output-filepath", target)
    run(PYTHON, blender_builder(), "validate", target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="build only this one")
    parser.add_argument("--python", choices=SCIPY, help="bundle wheels for this Python only: a smaller zip")
    arguments = parser.parse_args()
    prepare()
    models = ROOT / "build" / "models"
    fetch = "import sys, pathlib, pose_lift.core.detection.mediapipe.fetching as m\n"
    fetch += "m.fetch_models(pathlib.Path(sys.argv[1]))"
    run(PYTHON, "-c", fetch, models)
    for platform in arguments.platform or PLATFORMS:
        build(platform, arguments.python, models)


if __name__ == "__main__":
    main()

"""Build the Blender extension into dist/: one zip for each platform, with its wheels and the detector's models."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from environment import BPY_PYTHONS, INTEL_MAC, PLATFORMS, PROGRAMS, PYTHON, ROOT, prepare, run

CONTENTS = ("__init__.py", "api.py", "LICENSE", "README.md", "licenses", "cli", "core", "pose_lift_addon", "presets")

# The oldest Blender seen to choose among wheels for two Pythons. 4.2.0 takes the wrong ones.
OLDEST_FOR_TWO_PYTHONS = "4.2.13"
MAX_ZIP_BYTES = 200_000_000


def blender_builder() -> Path:
    """The program behind `blender --command extension`, which comes with bpy."""
    return next(PROGRAMS.parent.glob("[Ll]ib/**/bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))


def build(platform: str, python: str | None, models: Path) -> None:
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    stated = tomllib.loads(manifest)
    pythons = ["3.11"] if platform == INTEL_MAC else [python] if python else list(BPY_PYTHONS)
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
        for version in pythons:
            run(PYTHON, ROOT / "scripts" / "wheels.py", platform, version, stage / "wheels")
        wheels = sorted(f"./wheels/{wheel.name}" for wheel in (stage / "wheels").iterdir())
        added = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels, indent=4)}\n"
        (stage / "blender_manifest.toml").write_text(added + manifest, encoding="utf-8")
        run(PYTHON, blender_builder(), "build", "--source-dir", stage, "--output-filepath", target)
    run(PYTHON, blender_builder(), "validate", target)
    if (size := target.stat().st_size) > MAX_ZIP_BYTES:
        sys.exit(f"{target} has {size / 1e6:.1f} MB, which is over the limit of {MAX_ZIP_BYTES / 1e6:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="build only this one")
    parser.add_argument("--python", choices=BPY_PYTHONS, help="bundle wheels for this Python only: a smaller zip")
    arguments = parser.parse_args()
    prepare("build")
    models = ROOT / "build" / "models"
    fetch = "import sys, pathlib, pose_lift.core.detection.mediapipe.fetching as m\n"
    fetch += "m.fetch_models(pathlib.Path(sys.argv[1]))"
    run(PYTHON, "-c", fetch, models)
    for platform in arguments.platform or PLATFORMS:
        build(platform, arguments.python, models)


if __name__ == "__main__":
    main()

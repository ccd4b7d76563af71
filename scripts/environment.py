"""The virtual environment that the other scripts work in. This needs nothing but Python."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("POSE_LIFT_VENV") or ROOT / ".venv").absolute()
PROGRAMS = FOLDER / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
BPY_PYTHONS = ("3.11", "3.13")
# Blender 4 before 4.5 cannot open a .blend from Blender 5.
OLDER_BPY = "bpy<5; python_version < '3.12'"
# Blender's name for a platform: pip's names, those of the oldest systems first.
PLATFORMS = {
    "linux-x64": ("manylinux2014_x86_64", "manylinux_2_27_x86_64", "manylinux_2_28_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_12_0_arm64", "macosx_14_0_arm64"),
    "macos-x64": ("macosx_11_0_x86_64",),
}
INTEL_MAC = "macos-x64"  # It has no LiteRT, and no Blender after 4.5.


def run(*command: str | Path) -> None:
    """Run a command in the project's folder. If it fails, it has said why, so end with its status."""
    if status := subprocess.call([str(part) for part in command], cwd=ROOT):
        sys.exit(status)


def _python_for_bpy() -> list[str]:
    if "{}.{}".format(*sys.version_info) in BPY_PYTHONS:
        return [sys.executable]
    for version in BPY_PYTHONS:
        for command in ([f"python{version}"], ["py", f"-{version}"]):
            if shutil.which(command[0]) and not subprocess.run([*command, "-V"], capture_output=True).returncode:
                return command
    sys.exit(f"Blender's bpy module is made for Python {' and '.join(BPY_PYTHONS)} only: install one of them")


def install(*extras: str) -> None:
    """Install the project with bpy and these extras, unless that is done."""
    if not (PROGRAMS / ("pip.exe" if os.name == "nt" else "pip")).exists():
        run(*_python_for_bpy(), "-m", "venv", FOLDER)
    wanted, project = ("blender", *extras), (ROOT / "pyproject.toml").read_bytes()
    receipts = [FOLDER / f"installed-{extra}.toml" for extra in wanted]
    if not all(receipt.exists() and receipt.read_bytes() == project for receipt in receipts):
        print(f"Installing Pose Lift and Blender's bpy module into {FOLDER} (about 1.5 GB)", flush=True)
        # In one call, so that no extra brings a NumPy that bpy cannot use.
        run(
            PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", OLDER_BPY, "--editable", f".[{','.join(wanted)}]"
        )
        for receipt in receipts:
            receipt.write_bytes(project)


def prepare(*extras: str) -> None:
    """Install, and check that bpy loads."""
    install(*extras)
    run(PYTHON, "-m", "pose_lift.pose_lift_addon.export.runtime")


if __name__ == "__main__":
    install(*sys.argv[1:])

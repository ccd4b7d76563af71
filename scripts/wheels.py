"""Download the wheels that the extension bundles, with all that they depend on. It runs in the environment."""

from __future__ import annotations

import email
import re
import sys
import tomllib
import zipfile
from pathlib import Path

from environment import INTEL_MAC, PLATFORMS, ROOT, run
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

# Blender 4.2 to 5.0 have Python 3.11 and NumPy 1; later ones have Python 3.13 and NumPy 2.
SCIPY = {"3.11": "1.15.3", "3.13": "1.18.1"}
# Later ones are no faster, and carry 12 MB a wheel for accelerators, which would take the zips over their limit.
LITERT = {"linux-x64": "2.1.0", "windows-x64": "2.1.2", "macos-arm64": "2.1.2"}
VERSIONS = {
    "av": "18.1.1",
    "backports-strenum": "1.2.8",
    "colorama": "0.4.6",
    "flatbuffers": "26.12.11",
    "pillow": "13.0.0",
    "pillow-heif": "1.9.0",
    "platformdirs": "4.16.0",
    "protobuf": "7.37.1",
    "threadpoolctl": "3.8.0",
    "tifffile": "2026.3.3",
    "tqdm": "4.70.2",
    "typing-extensions": "4.16.0",
}
IN_BLENDER = {"numpy"}
WITHOUT_LICENCE_TEXTS = {"av", "pillow-heif"}
"""For the libraries inside them. `licenses/` makes up for that."""
_SYSTEMS = {"linux": ("linux", "Linux"), "windows": ("win32", "Windows"), "macos": ("darwin", "Darwin")}


def _markers(platform: str, python: str) -> dict[str, str]:
    """pip would judge markers by this machine, whatever it downloads for."""
    name, system = _SYSTEMS[platform.partition("-")[0]]
    machine = "arm64" if platform.endswith("arm64") else "AMD64" if name == "win32" else "x86_64"
    return {
        "sys_platform": name,
        "platform_system": system,
        "platform_machine": machine,
        "os_name": "nt" if name == "win32" else "posix",
        "python_version": python,
        "python_full_version": f"{python}.0",
        "extra": "",
    }


def _requirements(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        metadata = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        return email.message_from_bytes(archive.read(metadata)).get_all("Requires-Dist", [])


def _check_licences(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        files = [Path(name).name for name in archive.namelist() if re.search(r"(\.dll|\.dylib|\.so\.[\d.]+)$", name)]
    listed = (ROOT / "licenses" / "README.md").read_text(encoding="utf-8")
    if missing := [name for name in files if f"`{re.split('[-.]', name.removeprefix('lib'))[0]}`" not in listed]:
        sys.exit(f"{wheel.name}: licenses/README.md has no licence for {', '.join(missing)}")


def download(platform: str, python: str, folder: Path) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["detect"] * (platform != INTEL_MAC)
    versions = VERSIONS | {"scipy": SCIPY[python], "ai-edge-litert": LITERT.get(platform, "")}
    markers, have = _markers(platform, python), set(IN_BLENDER)
    options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
    options += [f"--platform={tag}" for tag in PLATFORMS[platform]]
    while wanted:
        needed = [each for each in map(Requirement, wanted) if not each.marker or each.marker.evaluate(markers)]
        for each in needed:
            name = canonicalize_name(each.name)
            if name not in IN_BLENDER and (name not in versions or versions[name] not in each.specifier):
                sys.exit(f"The extension needs {each}: give it a version in {Path(__file__).name}")
        new = {canonicalize_name(each.name) for each in needed} - have
        if new:
            run(sys.executable, "-m", "pip", "download", *options, *(f"{name}=={versions[name]}" for name in new))
        have |= new
        wanted = []
        for wheel in folder.glob("*.whl"):
            name, version, *_ = parse_wheel_filename(wheel.name)
            if name in new and str(version) == versions[name]:
                wanted += _requirements(wheel)
                if name in WITHOUT_LICENCE_TEXTS:
                    _check_licences(wheel)


if __name__ == "__main__":
    download(sys.argv[1], sys.argv[2], Path(sys.argv[3]))

"""Opens rig files and writes finished ones, in a Blender without a window."""

from __future__ import annotations

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from ctypes import CDLL
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import InputError
from ...core.storage import atomic_path

RIG_SUFFIXES = (".blend", ".glb", ".gltf", ".vrm", ".fbx")
OUTPUT_SUFFIXES = (".blend", ".glb", ".fbx")


@contextmanager
def quiet() -> Iterator[None]:
    """Blender and its importers print progress straight to the process's streams."""

    def flush() -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        if os.name == "posix":
            CDLL(None).fflush(None)

    flush()
    streams = {number: os.dup(number) for number in (1, 2)}
    logging.disable(logging.ERROR)
    try:
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
            for number in streams:
                os.dup2(nowhere.fileno(), number)
            with redirect_stdout(nowhere), redirect_stderr(nowhere):
                yield
    finally:
        flush()
        logging.disable(logging.NOTSET)
        for number, saved in streams.items():
            os.dup2(saved, number)
            os.close(saved)


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    """An operator's error holds a whole traceback; its last line but one names the cause."""
    try:
        yield
    except (RuntimeError, OSError) as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
        raise InputError(f"{message}: {lines[-1].removeprefix('Error: ') if lines else 'unknown error'}") from error


def open_empty() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


def open_rig(path: Path) -> None:
    """Replace the open file with this one. Its scripts are never run."""
    if path.suffix.lower() not in RIG_SUFFIXES:
        raise InputError(f"{path}: a rig must be one of {', '.join(RIG_SUFFIXES)}")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    with _failing_as(f"{path}: cannot be opened"):
        source = path.resolve()
        if path.suffix.lower() != ".blend":
            source = Path(_imported(source, path.stat().st_mtime_ns).name, "rig.blend")
        bpy.ops.wm.open_mainfile(filepath=str(source), use_scripts=False)


@lru_cache(maxsize=2)
def _imported(path: Path, _modified: int) -> tempfile.TemporaryDirectory[str]:
    """A folder that holds the file as rig.blend, which opens far faster than the file imports."""
    open_empty()
    if path.suffix.lower() == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), use_anim=False)
    else:
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    folder = tempfile.TemporaryDirectory(prefix="pose-lift-")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder.name, "rig.blend")), compress=False, relative_remap=False)
    return folder


def remove_scratch_files() -> None:
    """For a process that ends with `os._exit`, which skips the usual clean-up."""
    _imported.cache_clear()


def save_blend(path: Path) -> None:
    """Blender writes to a scratch name itself, and only it can keep relative paths right.

    The file is not compressed, because Blender then misses a full disk and leaves a cut-off file.
    """
    paths = bpy.context.preferences.filepaths
    versions, paths.save_version = paths.save_version, 0
    try:
        with _failing_as(f"{path}: cannot be written (is the disk full, or the folder read-only?)"):
            path.parent.mkdir(parents=True, exist_ok=True)
            bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()), copy=True, compress=False, check_existing=False)
    finally:
        paths.save_version = versions


def export(path: Path, objects: list[Any], clip: str, deform_only: bool) -> None:
    """These objects, with every frame of the scene's range as one clip."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for each in layer.objects:
        if each in objects:
            each.hide_select = False
            if each.type != "MESH":
                each.hide_viewport = False
                each.hide_set(False)
        each.select_set(each in objects)
    if objects[0].name not in layer.objects or not objects[0].select_get():
        raise InputError(f"{path}: cannot export {objects[0].name}, because its collection is hidden or excluded")
    name, scene.name = scene.name, clip
    try:
        with _failing_as(f"{path}: cannot be written"), atomic_path(path.absolute()) as scratch:
            written = scratch.with_name("clip" + path.suffix.lower())
            if written.suffix == ".fbx":
                _export_fbx(written, objects[0], deform_only)
            else:
                _export_glb(written, clip, deform_only)
            shutil.move(written, scratch)
    finally:
        scene.name = name


def _export_fbx(path: Path, armature: Any, deform_only: bool) -> None:
    # A rig that came in centimetres goes out in them; one in metres says so, and needs no node scaled by 100.
    in_centimetres = abs(armature.matrix_world.median_scale - 0.01) < 1e-4
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        use_selection=True,
        object_types={"ARMATURE", "MESH", "EMPTY"},
        apply_scale_options="FBX_SCALE_NONE" if in_centimetres else "FBX_SCALE_ALL",
        add_leaf_bones=False,
        use_armature_deform_only=deform_only,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


def _export_glb(path: Path, clip: str, deform_only: bool) -> None:
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        export_format="GLB",
        use_selection=True,
        use_active_scene=True,
        export_def_bones=deform_only,
        export_animation_mode="ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=clip,
        export_frame_range=True,
        export_anim_slide_to_zero=True,
        export_reset_pose_bones=False,
    )

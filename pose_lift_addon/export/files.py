"""Opens rig files and writes finished ones, in a Blender without a window."""

from __future__ import annotations

import json
import logging
import os
import signal
import struct
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from ctypes import CDLL
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import bpy

from ...core.errors import InputError
from ...core.io.engines.gltf import Gltf
from ...core.rigs.mapping.vrm import vrm_bones
from ...core.storage import MAKER
from ..armature.bone_map_storage import store_bone_map
from ..armature.rig_reading import read_rig
from ..paths import file_of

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
def _interruptible() -> Iterator[None]:
    """Blender's operators turn Ctrl-C into an error of their own, or swallow it and go on with a part missing."""
    raised: list[BaseException] = []

    def watched(handler: Any, *arguments: Any) -> None:
        try:
            handler(*arguments)
        except BaseException as interruption:
            raised.append(interruption)
            raise

    with ExitStack() as undo:
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)):
                with suppress(ValueError):  # only the main thread hears signals
                    undo.callback(signal.signal, number, signal.signal(number, partial(watched, handler)))
        try:
            yield
        finally:
            if raised:
                raise raised[0]


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    """An operator's error holds a whole traceback; its last line but one names the cause."""
    try:
        with _interruptible():
            yield
    except (RuntimeError, OSError) as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
        raise InputError(f"{message}: {lines[-1].removeprefix('Error: ') if lines else 'unknown error'}") from error


def open_empty() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


def open_rig(path: Path, with_clips: bool = True) -> None:
    """Replace the open file with this one. Its scripts are never run. An import can leave out the file's clips."""
    if path.suffix.lower() not in RIG_SUFFIXES:
        raise InputError(f"{path}: a rig must be one of {', '.join(RIG_SUFFIXES)}")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    with _failing_as(f"{path}: cannot be opened"), tempfile.TemporaryDirectory(prefix="pose-lift-") as folder:
        source = path.resolve()
        if path.suffix.lower() != ".blend":
            content, source = _imported(source, path.stat().st_mtime_ns, with_clips), Path(folder, "rig.blend")
            source.write_bytes(content)
        bpy.ops.wm.open_mainfile(filepath=str(source), use_scripts=False)


@lru_cache(maxsize=1)
def _imported(path: Path, _modified: int, with_clips: bool) -> bytes:
    """The file as a .blend, which opens far faster than it imports. In memory, so that no exit leaves it behind."""
    open_empty()
    with tempfile.TemporaryDirectory(prefix="pose-lift-") as folder:
        if path.suffix.lower() == ".fbx":
            bpy.ops.import_scene.fbx(filepath=str(path), use_anim=with_clips)
            for action in bpy.data.actions:
                action.use_fake_user = True
        else:
            _import_gltf(path, Path(folder), with_clips)
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder, "rig.blend")), compress=False, relative_remap=False)
        return Path(folder, "rig.blend").read_bytes()


def _import_gltf(path: Path, folder: Path, with_clips: bool) -> None:
    try:
        content = Gltf(path)
        names, table = content.tree.names, content.humanoid()
        if not with_clips and content.clip_names:
            # The importer would leave the rig in a clip's first frame, and the nodes' own pose would be lost.
            content.drop_clips()
            (path := folder / "rig.glb").write_bytes(content.to_bytes())
    except (ValueError, LookupError, TypeError, AttributeError, struct.error) as error:
        raise RuntimeError("it is not a whole glTF file") from error
    bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    for obj in bpy.data.objects if table else ():
        if obj.type == "ARMATURE" and (bone_map := vrm_bones(read_rig(obj), table, names)):
            store_bone_map(obj, bone_map, bone_map.source)


def linked_files(rig: Path | None) -> list[Path]:
    """What the open file, which came from `rig`, takes from other files: libraries, textures and glTF buffers."""
    users = [*bpy.data.libraries, *bpy.data.images]
    named = {str(file_of(each)) for each in users if not each.packed_file}
    if rig and rig.suffix.lower() == ".gltf":
        content = json.loads(rig.read_bytes())
        parts = [*content.get("buffers", ()), *content.get("images", ())]
        named |= {str(rig.parent / unquote(part.get("uri", ""))) for part in parts}
    return sorted(Path(name).resolve() for name in named if os.path.isfile(name))  # noqa: PTH113 (URIs may be data)


def save_blend(path: Path) -> None:
    """Blender writes to a scratch name itself, and only it can keep relative paths right. It also keeps a .blend1.

    The file is not compressed, because Blender then misses a full disk and leaves a cut-off file.
    """
    paths, target = bpy.context.preferences.filepaths, path.resolve() if path.is_symlink() else path.absolute()
    versions, paths.save_version = paths.save_version, max(paths.save_version, 1)
    try:
        with _failing_as(f"{path}: cannot be written (is the disk full, or the folder read-only?)"):
            path.parent.mkdir(parents=True, exist_ok=True)
            bpy.ops.wm.save_as_mainfile(filepath=str(target), copy=True, compress=False, check_existing=False)
            with target.open("ab") as file:
                file.write(MAKER.encode())  # past the last block: Blender ignores it, and drops it when it saves
    finally:
        paths.save_version = versions


def export_at_rest(path: Path, objects: Sequence[Any], deform_only: bool, is_joint: bool) -> None:
    """These objects as they stand, with no animation. `is_joint` makes FBX joints of the armature objects."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    with _failing_as("cannot be written"):
        if path.suffix == ".glb":
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                export_format="GLB",
                use_selection=True,
                use_active_scene=True,
                export_def_bones=deform_only,
                export_animations=False,
                export_current_frame=True,
            )
            return
        # A rig that came in centimetres goes out in them; one in metres says so, and needs no node scaled by 100.
        in_centimetres = abs(objects[0].matrix_world.median_scale - 0.01) < 1e-4
        bpy.ops.export_scene.fbx(
            filepath=str(path),
            use_selection=True,
            object_types={"ARMATURE", "MESH", "EMPTY"},
            apply_scale_options="FBX_SCALE_NONE" if in_centimetres else "FBX_SCALE_ALL",
            armature_nodetype="ROOT" if is_joint else "NULL",
            add_leaf_bones=False,
            use_armature_deform_only=deform_only,
            bake_anim=False,
            path_mode="COPY",
            embed_textures=True,
        )

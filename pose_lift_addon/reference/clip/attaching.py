"""Makes a reference keep a clip that has just been keyed."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.body.edits import Edit
from ....core.body.landmarks import Landmarks
from ....core.clips.clip import Clip, Repair
from ....core.clips.layout import Layout, move_between
from ....core.clips.stored import pack_clip
from ....core.errors import InputError
from ....core.io.media import is_video
from ....core.rigs.keys.placing import in_range
from ....core.rigs.keys.takes import Take
from ....core.storage import blender_text
from ...armature import curves
from ...armature.keying import Keyed
from ...properties import Reference
from ...targets import in_scene
from .. import markers, picture_files, pictures, views
from . import playhead, store, times

_PRINTED_BYTES = 2**20


@dataclass(frozen=True)
class Edited:
    clip: Clip
    edits: tuple[Edit, ...]
    holds: Mapping[Edit, store.Hold]
    repairs: Mapping[str, Repair]

    def take(self, fps: float | None) -> Take:
        track = self.clip.rows(self.repairs.values(), 0, len(self.clip.numbers))
        take = Take(track.solution, track.landmarks.frames, fps, track.landmarks.image_size, numbers=self.clip.numbers)
        return replace(take, edits=store.as_solved(self.edits, self.holds), is_calibrated=bool(self.clip.lens))


def source_name(path: Path, person: int) -> str:
    return blender_text(f"{path.resolve()}|{person}")


def movie_print(path: Path) -> str:
    """Differs once another movie is saved under its name, but not for a copy. Empty if there is no such file."""
    with suppress(OSError), path.open("rb") as file:
        return f"{path.stat().st_size} {zlib.crc32(file.read(_PRINTED_BYTES)):08x}"
    return ""


def is_outdated(reference: Reference, path: Path) -> bool:
    """Whether the clip was detected in another movie than this file now holds."""
    return bool(reference.clip.movie) and movie_print(path) not in ("", reference.clip.movie)


def with_source(scene: bpy.types.Scene, path: Path, person: int, rig: bpy.types.Object) -> Reference | None:
    """The reference that has this clip: best on this rig, then on a copy of it, then on none; and the active one."""
    settings, source = scene.pose_lift, source_name(path, person)
    references = (*settings.references[settings.active_index : settings.active_index + 1], *settings.references)
    found = [each for each in references if each.is_clip and each.clip.source == source and not is_outdated(each, path)]

    def nearness(reference: Reference) -> tuple[bool, bool, bool]:
        own = in_scene(scene, reference.rig)
        return own == rig, own is not None and own.data == rig.data, own is None

    return max(found, key=nearness, default=None)


def _person_of(take: Take, clips: Mapping[int, Edited]) -> int:
    """People who are not in the range have no take."""
    return next(number for number, edited in clips.items() if edited.clip.numbers is take.numbers)


def copy_for(scene: bpy.types.Scene, path: Path, clips: Mapping[int, Edited], rig: Any, take: Take) -> Any:
    """The copy of the rig on which this take's person was keyed before."""
    reference = with_source(scene, path, _person_of(take, clips), rig)
    copy = reference and in_scene(scene, reference.rig)
    return copy if copy and copy != rig and copy.data == rig.data else None


def _new_reference(context: bpy.types.Context, path: Path, landmarks: Landmarks, rig: bpy.types.Object) -> Reference:
    """Over the movie if that is the source and Blender can play it, or else on a blank picture."""
    name = blender_text(path.stem)
    with suppress(InputError):
        if is_video(path):
            reference = pictures.add_reference(
                context, pictures.new_empty(context, name, picture_files.load_image(path))
            )
            reference.rig = rig
            pictures.stand_beside_rig(context, reference)
            pictures.align_view(context, reference)
            return reference
    return pictures.blank_reference(context, name, landmarks, replaces=False)


def _companion(context: bpy.types.Context, main: Reference, number: int) -> Reference:
    """For another person, on the same picture."""
    crop, knows_size = tuple(main.crop), main.knows_size
    reference = pictures.add_reference(context, main.empty, tuple(main.size))
    reference.crop, reference.knows_size, reference.name = crop, knows_size, f"{reference.name} {number}"
    return reference


def _layout(edited: Edited, keyed: Keyed) -> Layout:
    take = keyed.take
    assert take.fps
    first, last = take.counted[in_range(take, keyed.options)[[0, -1]]].tolist()
    turn, shift = move_between(edited.clip.rows(edited.repairs.values(), 0, 1).solution, take.solution)
    options = replace(keyed.options, frame_range=(first, last))
    basis, left_out = keyed.object_basis.tolist(), sorted(keyed.left_out)
    return Layout(options, keyed.origin, take.fps, keyed.fps, turn, shift, basis, left_out)


def back_to_start(reference: Reference | None, rig: bpy.types.Object) -> None:
    """A new clip starts where the rig stands, which must not be where the old one has carried it by this frame."""
    if reference and reference.is_clip and rig == reference.rig and times.find(reference, rig):
        layout = store.layout_of(reference)
        if layout.options.root_motion == "object":
            rig.matrix_basis = Matrix(layout.object_basis)
            bpy.context.view_layer.update()


def attach(scene: bpy.types.Scene, reference: Reference, edited: Edited, keyed: Keyed) -> None:
    if not reference.is_clip:  # what it had as a still would act on every frame that is corrected
        views.leave(reference)
        markers.clear(reference)
    state, layout = reference.clip, _layout(edited, keyed)
    start, later = curves.action_frames(keyed.rig, np.array([0, 1000])).tolist()
    retimed, goes_on = ((later - start) / 1000, start), False
    if reference.is_clip and all(state.mark in times.marks_of(action) for action in keyed.actions):
        old = store.layout_of(reference)
        goes_on = np.allclose(state.retimed, retimed) and layout.goes_on_from(old, edited.clip)
        layout = layout.with_range_of(old) if goes_on else layout
    reference.rig, reference.problem, reference.mirrored = keyed.rig, "", keyed.options.mirror
    store.write_clip(reference, pack_clip(edited.clip))
    store.write_edits(reference, edited.edits, edited.repairs)
    store.write_holds(reference, edited.holds)
    state.layout, state.retimed = layout.to_text(), retimed
    times.mark(reference, keyed.actions, anew=not goes_on)
    times.take_probes(reference)
    times.start_with_keys(reference)
    playhead.show(scene, reference)


def attach_file(
    context: bpy.types.Context, path: Path, clips: Mapping[int, Edited], keyed: Sequence[Keyed], has_views: bool
) -> None:
    """Give each person, by number, a reference, or the one that they have on that rig. The first becomes active."""
    scene, places = context.scene, list[int]()
    references, frame = scene.pose_lift.references, scene.frame_current
    for each in keyed:
        edited = clips[number := _person_of(each.take, clips)]
        reference = with_source(scene, path, number, each.rig)
        if reference is None or in_scene(scene, reference.rig) not in (None, each.rig):
            landmarks = edited.clip.track.landmarks
            reference = (
                _companion(context, references[places[0]], number)
                if places
                else _new_reference(context, path, landmarks, each.rig)
            )
            reference.clip.source = source_name(path, number)
            reference.clip.crop = reference.crop
            reference.clip.searched = (1, reference.image.frame_duration) if reference.image else (0, 0)
        attach(scene, reference, edited, each)
        reference.clip.has_views, reference.clip.movie = has_views, movie_print(path) if is_video(path) else ""
        places.append(references[:].index(reference))
    if places:
        scene.pose_lift.active_index, scene.frame_current = places[0], frame
        playhead.show(scene, references[places[0]])

"""Makes a clip's reference show one frame, as if that were a still: its markers, its edits and its solved pose."""

from __future__ import annotations

from dataclasses import replace

import bpy
import numpy as np

from ....core.body import rotations
from ....core.body.edits import Edit, MarkerAt, Pin
from ....core.body.placement import at_height, moved, standing_height
from ....core.body.solution import Solution
from ....core.clips import edit_list
from ....core.clips.clip import Track
from ....core.posing import drag_targets, record
from ....core.rigs.rest_rig import transforms
from ...armature.rig_handle import RigHandle, rig_handle
from ...properties import Reference
from ...targets import in_scene
from .. import cameras, edits, markers, picture_files
from . import store, times


def number_of(reference: Reference) -> int:
    """The input's own number of the frame that is shown."""
    return int(store.clip_of(reference).numbers[reference.clip.row])


def track_of(reference: Reference) -> Track:
    row = reference.clip.row
    return store.clip_of(reference).rows(store.repairs_of(reference).values(), row, row + 1)


def to_rig(reference: Reference, handle: RigHandle, solution: Solution) -> np.ndarray:
    """(4, 4) from the clip's world to that in which `posing.read_pose` gives the rig's pose on this frame."""
    layout, obj = store.layout_of(reference), handle.obj
    options, matrix = layout.options, transforms(rotations.about_z(layout.turn), np.array(layout.shift))
    if options.root_motion == "in_place" and not options.loop:
        matrix[:2, 3] -= (matrix @ (*solution.motion.root[0], 1))[:2]
    to_scene = handle.to_scene(solution.motion.lengths[0], options)
    if options.root_motion == "object":
        world = np.array(obj.matrix_world)
        to_scene = world @ np.linalg.solve(obj.matrix_basis, layout.object_basis) @ np.linalg.solve(world, to_scene)
    side = np.diag([-1 if options.mirror else 1, 1, 1, 1])
    return np.linalg.solve(handle.to_scene(handle.lengths) @ side, to_scene @ side) @ matrix


def staged(solution: Solution, matrix: np.ndarray, lengths: np.ndarray) -> Solution:
    """In the rig's world, with its proportions. The camera sees the same picture."""
    scale = float(np.linalg.norm(matrix[:3, 0]))
    sized = at_height(solution, scale * float(standing_height(solution.motion.lengths[0])))
    placed = moved(sized, matrix[:3, :3] / scale, matrix[:3, 3])
    return replace(placed, motion=replace(placed.motion, lengths=lengths[None]))


def shown_markers(track: Track) -> edit_list.Markers:
    landmarks = track.landmarks
    rows = zip(landmarks.names, landmarks.points[0].tolist(), landmarks.weights[0], strict=True)
    return {name: (x, y) for name, (x, y), weight in rows if weight}


def shown_edits(reference: Reference, track: Track) -> tuple[Edit, ...]:
    """Those that the markers do not show, with pins in the rig's world."""
    number = number_of(reference)
    here = (replace(edit, frames=(number, number)) for edit in edit_list.on_frame(store.edits_of(reference), number))
    found = edit_list.on_frame(store.as_solved(here, store.holds_of(reference)), number)
    found = tuple(edit for edit in found if not isinstance(edit, MarkerAt))
    if not (reference.rig and any(isinstance(edit, Pin) for edit in found)):
        return found
    matrix = to_rig(reference, rig_handle(reference.rig), track.solution)
    return tuple(edit_list.transformed(edit, matrix) for edit in found)


def _write_markers(reference: Reference, track: Track) -> None:
    landmarks, own = track.landmarks, reference.markers
    if tuple(own.keys()) != landmarks.names:
        own.clear()
        for name in landmarks.names:
            own.add().name = name
    edited = {
        edit.marker
        for edit in edit_list.on_frame(store.edits_of(reference), number_of(reference))
        if isinstance(edit, MarkerAt)
    }
    own.foreach_set("co", landmarks.points[0].astype(np.float32).ravel())
    own.foreach_set("confidence", landmarks.weights[0].astype(np.float32))
    own.foreach_set("hidden", (landmarks.weights[0] == 0).tolist())
    own.foreach_set("moved", [name in edited for name in landmarks.names])
    markers.write_depths(reference, landmarks)
    reference.marking = landmarks.marking


def _keep_movie_in_step(scene: bpy.types.Scene, reference: Reference) -> None:
    """The keys may play at another rate than the movie, or have been moved."""
    empty, image = reference.empty, reference.image
    if not image or image.source not in ("MOVIE", "SEQUENCE") or empty.library:
        return
    if picture_files.movie_frame(reference, scene.frame_current) != (number := number_of(reference)):
        start = scene.frame_current - number + 1 + empty.image_user.frame_offset
        backgrounds = reference.camera.data.background_images[:1] if reference.camera else ()
        for holder in (empty, *backgrounds):
            holder.image_user.frame_start = start


def show(scene: bpy.types.Scene, reference: Reference) -> None:
    """The frame that the scene is on."""
    row = times.row_at(reference, scene.frame_current)
    reference.clip.row, reference.is_picking = -1 if row is None else row, False
    reference.anchors.clear()
    if row is None:
        markers.clear(reference)
        return
    track = track_of(reference)
    _write_markers(reference, track)
    _keep_movie_in_step(scene, reference)
    edits.write(reference, shown_edits(reference, track))
    solution = Solution(track.solution.motion, track.solution.camera)
    aims = drag_targets.aims_of(solution, track.landmarks)
    reference.record = record.Record(
        solution, solution.motion, reference.rolls, frozenset(), aims, {}, (0, -1, 0)
    ).to_text()
    if in_scene(scene, reference.camera) and reference.rig and not reference.mirrored:
        handle = rig_handle(reference.rig)
        camera = staged(solution, to_rig(reference, handle, solution), handle.lengths).camera
        cameras.place(scene, reference, camera, handle.to_scene(handle.lengths))


def follow(scene: bpy.types.Scene, reference: Reference) -> None:
    """Show the scene's frame, if another is shown."""
    row = times.row_at(reference, scene.frame_current)
    if reference.clip.row != (-1 if row is None else row):
        show(scene, reference)
    elif row is not None:
        _keep_movie_in_step(scene, reference)

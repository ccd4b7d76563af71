"""The Detect buttons: markers from the picture, and keys from a movie."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import FloatVectorProperty, IntProperty

from ...core.errors import InputError, capitalised
from ...core.methods.registry import DEFAULT_METHOD
from ..paths import file_of
from ..properties import Reference, active_reference
from ..targets import required_reference, rig_obstacle
from .jobs import Action, Job, Steps

if TYPE_CHECKING:
    from ...core.body.landmarks import Landmarks
    from ...core.detection.references import Crop, Film

_NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM", "MOUSEMOVE"}


def _is_film(reference: Reference | None) -> bool:
    return bool(reference and reference.image and reference.image.source in {"MOVIE", "SEQUENCE"})


def _detector_obstacle(context: bpy.types.Context) -> str | None:
    from ...core.detection.mediapipe.models import unavailable

    reference = active_reference(context)
    if not reference or not reference.image:
        return "Load a picture or a movie first"
    reason = unavailable()
    return reason and capitalised(reason)


def _crop(reference: Reference) -> Crop:
    from ...core.detection.references import Crop

    return Crop(tuple(reference.size), tuple(reference.crop))


def _film(scene: bpy.types.Scene, reference: Reference, first: int, last: int) -> Film:
    """Between these of its own frames."""
    from ...core.detection.references import Film
    from ..armature.keying import frame_rate

    image: Any = reference.image
    fps = frame_rate(scene) if image.source == "SEQUENCE" else None
    return Film(file_of(image), first, last, fps)


def _marked_place(reference: Reference) -> tuple[float, float] | None:
    """The middle of the markers, so that a second Detect stays with the same person."""
    from statistics import median

    places = [marker.co for marker in reference.markers if not marker.hidden]
    return (median(place[0] for place in places), median(place[1] for place in places)) if places else None


def _marks_someone_else(reference: Reference, found: Landmarks) -> bool:
    """Whether most of the markers lie far from the points that were found."""
    import numpy as np

    from ..reference import markers

    marked = markers.read(reference).named(found.names)
    gaps = np.linalg.norm(marked.points - found.points, axis=-1)[(marked.weights > 0) & (found.weights > 0)]
    return len(gaps) >= 5 and bool(np.median(gaps) > 0.5 * found.centre_and_spread()[1][0])


class POSE_LIFT_OT_detect(Job, bpy.types.Operator):
    """Find the person in the picture and fill in the markers. Markers that you have moved stay where they are"""

    bl_idname = "pose_lift.detect"
    bl_label = "Detect"

    pixel: FloatVectorProperty(
        name="Pixel",
        description="A place on the person to take, in pixels from the picture's top left",
        size=2,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return _detector_obstacle(context)

    def steps(self, context: bpy.types.Context) -> Steps:
        from ...core.detection.references import detect_still
        from ..reference import changes, markers, picture_files, small_figures

        reference, frame = required_reference(context), context.scene.frame_current
        clicked = self.properties.is_property_set("pixel")
        if reference.is_clip and reference.clip.row < 0:
            raise InputError("The clip has no keys on this frame; Key from Movie takes in the scene's whole range")
        if reference.is_clip and not clicked:
            self.report({"INFO"}, "This frame has been detected with the rest of the clip")
            return
        near = tuple(self.pixel) if clicked else _marked_place(reference)
        shown, is_film = picture_files.movie_frame(reference, frame), _is_film(reference)
        source = _film(context.scene, reference, shown, shown) if is_film else picture_files.upright_pixels(reference)
        fingers = context.scene.pose_lift.use_fingers
        detected = yield from self.apart(
            "Detecting", detect_still, source, _crop(reference), near, clicked, fingers, keep_warm=True
        )
        keep_moved = not (clicked and _marks_someone_else(reference, detected.landmarks))
        markers.write(reference, detected.landmarks, keep_moved)
        small_figures.bring_close(context, reference)
        if markers.is_close_up(reference):
            self.report({"INFO"}, "A hand without a body: only its fingers are posed")
        elif detected.notes:
            self.report({"INFO"}, "There are several people: Pick Person chooses another")
        try:
            changes.solve_if_ready(context, reference)
        except InputError as error:  # the markers have changed, so this must still be an undo step
            self.report({"WARNING"}, str(error))


class POSE_LIFT_OT_pick_person(Action, bpy.types.Operator):
    """Click a person in the picture to detect them"""

    bl_idname = "pose_lift.pick_person"
    bl_label = "Pick Person"
    bl_options = set()  # the detection that it starts is the undo step

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        in_view = context.area and context.area.type == "VIEW_3D"
        return _detector_obstacle(context) or (None if in_view else "Needs a 3D viewport")

    def run(self, context: bpy.types.Context) -> None:
        raise InputError("Pick Person needs a click; from a script, call pose_lift.detect(pixel=(x, y))")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        context.window.cursor_modal_set("EYEDROPPER")
        context.area.header_text_set("Click the person to detect. Esc cancels")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        from ..reference import pictures

        if event.type in _NAVIGATION:
            return {"PASS_THROUGH"}
        if event.value != "PRESS" or event.type not in {"LEFTMOUSE", "RIGHTMOUSE", "ESC"}:
            return {"RUNNING_MODAL"}
        self.cancel(context)
        if event.type != "LEFTMOUSE" or self.obstacle(context):
            return {"CANCELLED"}
        # The button lives in the sidebar, but the click lands in the viewport's main region.
        region = next(region for region in context.area.regions if region.type == "WINDOW")
        click: Any = SimpleNamespace(mouse_region_x=event.mouse_x - region.x, mouse_region_y=event.mouse_y - region.y)
        with context.temp_override(region=region):
            pixel = pictures.pixel_under(context, required_reference(context), click)
        if pixel is None:
            self.report({"WARNING"}, "The picture cannot be seen in this view")
            return {"CANCELLED"}
        bpy.ops.pose_lift.detect("INVOKE_DEFAULT", True, pixel=pixel)
        return {"FINISHED"}

    def cancel(self, context: bpy.types.Context) -> None:
        context.window.cursor_modal_restore()
        if context.area:
            context.area.header_text_set(None)


class POSE_LIFT_OT_detect_keys(Job, bpy.types.Operator):
    """Follow the marked person, or the most prominent one, through the movie and key the character"""

    bl_idname = "pose_lift.detect_keys"
    bl_label = "Key from Movie"

    frame_start: IntProperty(
        name="Start", description="The first frame to key; by default the scene's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="The last frame to key; by default the scene's", options={"SKIP_SAVE"}
    )

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        if not _is_film(active_reference(context)):
            return "The reference is not a movie or an image sequence"
        return _detector_obstacle(context) or rig_obstacle(context)

    def steps(self, context: bpy.types.Context) -> Steps:
        from ..reference.clip import attaching, times
        from . import animation

        scene, reference = context.scene, required_reference(context)
        user, is_set = reference.empty.image_user, self.properties.is_property_set
        first, last = (
            (scene.frame_preview_start, scene.frame_preview_end)
            if scene.use_preview_range
            else (scene.frame_start, scene.frame_end)
        )
        wanted = self.frame_start if is_set("frame_start") else first, self.frame_end if is_set("frame_end") else last
        pace, shift = (
            times.source_timing(reference) if reference.is_clip else (1, user.frame_start - user.frame_offset - 1)
        )
        own = user.frame_offset + 1, user.frame_offset + user.frame_duration
        start, end = (round((frame - shift) / pace) for frame in wanted[:: 1 if pace > 0 else -1])
        if (start := max(start, own[0])) > (end := min(end, own[1])):
            shown = " to ".join(f"{number * pace + shift:.0f}" for number in own)
            raise InputError(f"{reference.name} plays from frame {shown}, which is outside the range to key")
        film = _film(scene, reference, start, end)
        landmarks, searched, notes = yield from self._landmarks(scene, reference, film)
        # A script has set the rate that it wants its keys at.
        start_frame, keeps_speed = round(min(start * pace, end * pace) + shift), self.options.is_invoke
        yield from animation.key_movie(self, context, reference, landmarks, start, end, start_frame, notes, keeps_speed)
        if reference.is_clip and scene.pose_lift_animation.destination != "assets" and landmarks.is_sequence:
            reference.clip.searched, reference.clip.crop = searched, reference.crop
            reference.clip.movie = attaching.movie_print(film.path)

    def _landmarks(self, scene: bpy.types.Scene, reference: Reference, film: Film) -> Steps:
        """With the first and last frames that have been searched, and notes. What a clip has is not detected again."""
        from dataclasses import replace

        from ...core.clips.clip import joined_landmarks
        from ...core.detection.references import detect_film
        from ..reference.clip import attaching, store

        def track(first: int, last: int, near: tuple[float, float] | None) -> Steps:
            part, every_frame = replace(film, first=first, last=last), scene.pose_lift.method != DEFAULT_METHOD
            crop, fingers = _crop(reference), scene.pose_lift.use_fingers
            return self.apart("Tracking", detect_film, part, crop, near, every_frame, fingers=fingers, progress=True)

        is_known = reference.is_clip and tuple(reference.clip.crop) == tuple(reference.crop)
        if not is_known or attaching.is_outdated(reference, film.path):
            detected = yield from track(film.first, film.last, None if reference.is_clip else _marked_place(reference))
            return detected.landmarks, (film.first, film.last), detected.notes
        known, (first, last) = store.clip_of(reference).track.landmarks, reference.clip.searched
        notes: tuple[str, ...] = ()
        parts, places = [known], known.centre_and_spread()[0][known.solvable()]
        for start, end, near in ((film.first, first - 1, places[0]), (last + 1, film.last, places[-1])):
            if start <= end:
                try:
                    parts.append((yield from track(start, end, (near[0], near[1]))).landmarks)
                except InputError as error:  # the person may have left the picture
                    notes += (f"frames {start} to {end} were not keyed: {error}",)
                else:
                    first, last = min(first, start), max(last, end)
        return joined_landmarks(parts), (first, last), notes


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if not required_reference(context).is_clip:
        row = layout.row(align=True)
        row.scale_y = 1.3
        row.operator(POSE_LIFT_OT_detect.bl_idname, icon="VIEWZOOM")
        row.operator(POSE_LIFT_OT_pick_person.bl_idname, icon="EYEDROPPER")
    if _is_film(active_reference(context)):
        layout.operator(POSE_LIFT_OT_detect_keys.bl_idname, icon="FILE_MOVIE")


CLASSES = (POSE_LIFT_OT_detect, POSE_LIFT_OT_pick_person, POSE_LIFT_OT_detect_keys)

"""A reference's picture: its place in the scene, and its place in a viewport."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.body.landmarks import Landmarks
from ...core.errors import InputError
from ...core.io.orientation import EXIF_TURNS, turned_size, uprighting
from ...core.posing import picture
from ..armature.rig_handle import rig_handle
from ..properties import VERSION, Reference, active_reference
from ..targets import any_rig, in_scene
from . import views
from .picture_files import read_exif

CLEARANCE = 0.55
"""From a character's middle to a picture beside it, as a share of its height."""
_PLACEMENT = ("facing", "support")
_STOOD = "pose_lift_stood"
"""An empty's property: the place that the add-on gave it."""


def new_empty(context: bpy.types.Context, name: str, image: bpy.types.Image | None) -> bpy.types.Object:
    empty = bpy.data.objects.new(name, None)
    empty.empty_display_type, empty.data = "IMAGE", image
    empty["pose_lift"] = True  # so that it goes with its last reference
    if image and image.source == "MOVIE":
        empty.image_user.frame_duration, empty.image_user.use_auto_refresh = image.frame_duration, True
        empty.image_user.frame_start = context.scene.frame_current
    context.scene.collection.objects.link(empty)
    return empty


def add_reference(context: bpy.types.Context, empty: bpy.types.Object, size: tuple[int, int] = (1, 1)) -> Reference:
    """A new active reference at the current frame, placed like the last. `size` serves where the empty has no image."""
    settings, last = context.scene.pose_lift, active_reference(context)
    placement = {name: getattr(last, name) for name in _PLACEMENT} if last else {}
    reference = settings.references.add()
    for name, choice in placement.items():
        setattr(reference, name, choice)
    reference.name, reference.version, reference.empty = empty.name, VERSION, empty
    reference.frame, reference.rig = context.scene.frame_current, any_rig(context)
    if reference.image:
        read_exif(reference)
        size = turned_size(tuple(reference.image.size), reference.orientation)
    reference.size, reference.crop = size, (0, 0, *size)
    settings.active_index, settings.show_markers = len(settings.references) - 1, True
    return reference


def body_box(rig: bpy.types.Object | None) -> tuple[Vector, float, Vector]:
    """Where the character stands, how tall it is, and the way it faces."""
    if not rig:
        return Vector((0, 0, 0)), 1.8, Vector((0, -1, 0))
    try:
        handle = rig_handle(rig)
    except InputError:  # the panel says why
        return rig.matrix_world.translation, 1.8, Vector((0, -1, 0))
    to_scene, (x, y, _) = Matrix(handle.to_scene(handle.lengths)), handle.current_motion().root[0]
    return (
        to_scene @ Vector((x, y, 0)),
        1.8 * to_scene.median_scale,
        (to_scene.to_3x3() @ Vector((0, -1, 0))).normalized(),
    )


def _upright_axes(front: Vector) -> Matrix:
    """The rotation that has Z along `front` and Y as near to the world's up as it can."""
    return front.to_track_quat("Z", "Y").to_matrix()


def stand_beside_rig(context: bpy.types.Context, reference: Reference) -> None:
    """Stand the picture upright on the floor, beside the character and a little taller."""
    foot, height, front = body_box(reference.rig)
    width, tall = np.array(reference.size) * min(1.5 * height / reference.size[1], 2.2 * height / reference.size[0])
    axes, turn = _upright_axes(front), np.eye(3)
    turn[:2, :2] = uprighting(reference.orientation)
    turn[2, 2] = np.linalg.det(turn)
    empty = reference.empty
    empty.empty_display_size = max(width, tall)
    empty.rotation_euler = (axes @ Matrix(turn)).to_euler()
    empty.location = foot + axes @ Vector((-width / 2 - CLEARANCE * height, tall / 2, 0))
    if not reference.image:
        empty.scale = (width / max(width, tall), tall / max(width, tall), 1)
    context.view_layer.update()
    note_stood(empty)


def _place(empty: bpy.types.Object) -> list[float]:
    return [*np.ravel(empty.matrix_world).tolist(), empty.empty_display_size]


def note_stood(empty: bpy.types.Object) -> None:
    empty[_STOOD] = _place(empty)


def is_as_stood(empty: bpy.types.Object) -> bool:
    """Whether the add-on placed this picture, and the user has not moved it since."""
    return _STOOD in empty and np.allclose(list(empty[_STOOD]), _place(empty), atol=1e-4)


def turn_upright(context: bpy.types.Context, reference: Reference) -> None:
    """Turn a phone photo's empty in its own plane, unless the user has turned it upright already."""
    mirrored, turns = EXIF_TURNS[reference.orientation]
    plane = on_empty(reference)
    if turns and not mirrored and plane[2, 1] > -0.5 * np.linalg.norm(plane[:3, 1]):
        reference.empty.matrix_basis @= Matrix.Rotation(-turns * np.pi / 2, 4, "Z")
        context.view_layer.update()


def stored_size(reference: Reference) -> np.ndarray:
    return np.array(turned_size(tuple(reference.size), reference.orientation))


def on_background(scene: bpy.types.Scene, reference: Reference) -> np.ndarray:
    """(4, 3) from the picture's pixels to the world, on the frame of its camera."""
    lens = reference.camera.data
    corners = np.array(lens.view_frame(scene=scene))
    pixel = (np.ptp(corners[:, :2], axis=0) / stored_size(reference)).min() * lens.background_images[0].scale
    plane = picture.plane(tuple(reference.size), np.eye(3, 2) * pixel, corners.mean(0))
    return np.array(reference.camera.matrix_world) @ plane


def on_empty(reference: Reference) -> np.ndarray:
    """(4, 3) from the picture's pixels to the world, on its image empty."""
    empty, image = reference.empty, reference.image
    stored = stored_size(reference)
    extent = stored * tuple(image.display_aspect) if image else np.ones(2)
    extent = extent / extent.max() * empty.empty_display_size
    axes = np.eye(3, 2) * (extent / stored) @ uprighting(reference.orientation).T
    middle = np.append((np.array(empty.empty_image_offset) + 0.5) * extent, 0)
    return np.array(empty.matrix_world) @ picture.plane(tuple(reference.size), axes, middle)


def front_of(reference: Reference) -> Vector:
    """The direction in the world from which the picture is seen."""
    right, down = map(Vector, on_empty(reference)[:3, :2].T.tolist())
    return down.normalized().cross(right.normalized()).normalized()


def looks_through_match(context: bpy.types.Context, reference: Reference) -> bool:
    view = context.region_data
    return (
        view.view_perspective == "CAMERA"
        and reference.camera is not None
        and context.space_data.camera == reference.camera
    )


def _shows(context: bpy.types.Context, empty: bpy.types.Object | None) -> bool:
    if not (empty := in_scene(context.scene, empty)) or not empty.visible_get(viewport=context.space_data):
        return False
    return (
        empty.show_empty_image_perspective
        if context.region_data.is_perspective
        else empty.show_empty_image_orthographic
    )


def to_view(context: bpy.types.Context, reference: Reference) -> np.ndarray | None:
    """(3, 3) from the picture's pixels to the viewport's. None if the picture cannot be seen there."""
    region, view = context.region, context.region_data
    if view is None:
        return None
    if looks_through_match(context, reference) and reference.camera.data.background_images:
        plane = on_background(context.scene, reference)
    elif _shows(context, reference.empty):
        plane = on_empty(reference)
    else:
        return None
    half = np.array([region.width, region.height]) / 2
    matrix = np.array([[half[0], 0, 0, half[0]], [0, half[1], 0, half[1]], [0, 0, 0, 1]])
    matrix = matrix @ np.array(view.perspective_matrix) @ plane
    corners = picture.corners(tuple(reference.crop))
    if (corners @ matrix[2, :2] + matrix[2, 2] <= 0).all():
        return None
    a, b, c, d = picture.mapped(matrix, corners)
    is_edge_on = abs(np.linalg.det([c - a, d - b])) < 0.04 * max(np.hypot(*(c - a)), 50) ** 2
    return None if is_edge_on else matrix


def pixel_under(context: bpy.types.Context, reference: Reference, event: bpy.types.Event) -> tuple[float, float] | None:
    """The mouse, in the picture's pixels. It may lie outside the picture."""
    matrix = to_view(context, reference)
    if matrix is None:
        return None
    x, y = picture.mapped(np.linalg.inv(matrix), (event.mouse_region_x, event.mouse_region_y))
    return float(x), float(y)


def view_area(context: bpy.types.Context) -> bpy.types.Area | None:
    """The viewport that the user is working in, or else the largest."""
    if context.area and context.area.type == "VIEW_3D":
        return context.area
    areas = [area for area in (context.screen.areas if context.screen else ()) if area.type == "VIEW_3D"]
    return max(areas, key=lambda area: area.width * area.height, default=None)


def free_part(area: bpy.types.Area) -> tuple[bpy.types.Region, np.ndarray, np.ndarray]:
    """The viewport's main region, with the middle (from its own) and size of what the sidebars leave uncovered."""
    regions = {region.type: region for region in area.regions}
    main, overlap = regions["WINDOW"], bpy.context.preferences.system.use_region_overlap
    left, right = (regions[side].width * overlap for side in ("TOOLS", "UI"))
    top = (regions["HEADER"].height + regions["TOOL_HEADER"].height) * overlap
    size = np.maximum([main.width - left - right, main.height - top], 50)
    return main, np.array([left - right, -top]) / 2, size


def align_view(
    context: bpy.types.Context, reference: Reference, box: tuple[float, ...] | None = None, with_rig: bool = False
) -> None:
    """Look straight at this box of the picture, or else at its crop with the character too if that stands near."""
    area = view_area(context)
    if bpy.app.background or not area or not in_scene(context.scene, reference.empty):
        return
    space = area.spaces.active
    if space.use_local_camera and space.camera in [each.camera for each in context.scene.pose_lift.references]:
        space.use_local_camera = False
    reference.empty.show_empty_image_perspective |= "pose_lift" in reference.empty
    space.show_gizmo = space.overlay.show_overlays = space.overlay.show_extras = True
    plane, front = on_empty(reference), front_of(reference)
    axes = np.array(_upright_axes(front))
    if abs(front.z) > 0.7 or reference.orientation != 1:  # the world's up says nothing about the picture's
        up = -plane[:3, 1] / np.linalg.norm(plane[:3, 1])
        axes = np.column_stack([np.cross(up, front), up, front])
    points = picture.mapped(plane, picture.corners(box or tuple(reference.crop))) @ axes
    foot, height, _ = body_box(in_scene(context.scene, reference.rig))
    body = np.array([foot, foot + Vector((0, 0, 1.2 * height))]) @ axes
    body[:, 0] += (-height / 2, height / 2)
    both = np.concatenate([points, body])
    is_near = np.ptp(both[:, :2], axis=0).max() < 2.6 * np.ptp(points[:, :2], axis=0).max()
    if with_rig or (not box and reference.rig and is_near):
        points = both
    region, offset, size = free_part(area)
    per_pixel = 1.06 * (np.ptp(points[:, :2], axis=0) / size).max()
    middle = (points.min(0) + points.max(0)) / 2 - np.append(offset * per_pixel, 0)
    view = space.region_3d
    view.view_perspective, view.view_rotation, view.view_location = "ORTHO", Matrix(axes).to_quaternion(), axes @ middle
    view.view_distance = per_pixel * max(region.width, region.height) * space.lens / 72


def blank_reference(context: bpy.types.Context, name: str, landmarks: Landmarks, replaces: bool = True) -> Reference:
    """An empty frame for landmarks that come without their picture. It `replaces` the active still of its kind."""
    settings, blank = context.scene.pose_lift, active_reference(context)
    seen = landmarks.points[landmarks.weights > 0]
    margin = 0.15 * np.ptp(seen, axis=0).max()
    size = landmarks.image_size or tuple(np.ceil(np.maximum(seen.max(0) + margin, 1)).astype(int).tolist())
    camera, replaced = None, None
    blank = blank if replaces and blank and not blank.is_clip else None
    if blank and blank.frame == context.scene.frame_current and blank.empty and blank.rig in (None, any_rig(context)):
        empty, camera = blank.empty, blank.camera
        replaced = settings.active_index
        empty.name = name
    else:
        empty = new_empty(context, name, None)
    reference = add_reference(context, empty, size)
    if replaced is not None:
        reference.pose_id = settings.references[replaced].pose_id
        views.take_the_lead(reference)
        settings.references.remove(replaced)
        settings.references.move(len(settings.references) - 1, replaced)
        settings.active_index, reference = replaced, settings.references[replaced]
    reference.knows_size, reference.camera = landmarks.image_size is not None, camera
    if not reference.knows_size:
        reference.crop = (*(seen.min(0) - margin), *(seen.max(0) + margin))
    place = empty.location.copy()
    stand_beside_rig(context, reference)
    if reference.other_views:  # it has its place among them
        empty.location = place
        context.view_layer.update()
    align_view(context, reference)
    return reference

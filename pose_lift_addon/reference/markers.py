"""Between a reference's markers and `Landmarks`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.body.hand_skeleton import HAND_MARKS, OF_HANDS
from ...core.body.landmarks import MIN_LANDMARKS, Landmarks
from ...core.body.limbs import CARRIER
from ...core.body.skeleton import mirrored_name
from ...core.body.solution import Solution
from ...core.body.vocabulary import LANDMARK_INDEX, MAIN_LANDMARKS
from ...core.posing import record
from ...core.posing.carrying import CLUSTERS, GROUP_OF, carried
from ...core.posing.drag_targets import Aims, aims_of
from ...core.posing.edit_rules import other_side
from ...core.posing.finger_drags import GUESSED
from ...core.posing.guide import DIAGRAM, picking_order
from ..properties import ROLLED_BONES, Reference
from . import edits

_STORED = ("name", "confidence", "hidden", "moved", "depth")


def placed(reference: Reference) -> dict[str, tuple[float, float, float]]:
    """Name: x, y and confidence, of the markers that steer the body.

    Once the user has placed one marker of a face, hand or foot, the detected ones would outvote it, so they give way.
    """
    seen = [marker for marker in reference.markers if not marker.hidden and marker.confidence > 0]
    seen = [marker for marker in seen if marker.name in LANDMARK_INDEX]
    muted = reference.muted - reference.extras
    by_hand = {CARRIER[marker.name] for marker in seen if marker.moved and marker.name in CARRIER}
    return {
        marker.name: (*marker.co, marker.confidence)
        for marker in seen
        if GROUP_OF.get(marker.name) not in muted and (marker.moved or CARRIER.get(marker.name) not in by_hand)
    }


def of_fingers(reference: Reference) -> dict[str, tuple[float, float, float]]:
    """As `placed`, for those that steer the fingers."""
    if not reference.id_data.pose_lift.use_fingers or "HANDS" in reference.muted - reference.extras:
        return {}
    own = ((name, marker) for name, marker in reference.markers.items() if name in OF_HANDS)
    return {
        name: (*marker.co, marker.confidence) for name, marker in own if marker.confidence > 0 and not marker.hidden
    }


def is_close_up(reference: Reference) -> bool:
    """Whether the markers are those of a hand with no body."""
    return len(placed(reference)) < MIN_LANDMARKS <= len(of_fingers(reference))


def _hand_depths(reference: Reference) -> np.ndarray:
    depths = {name: marker.depth for name, marker in reference.markers.items()}
    return np.array([[[depths.get(name, 0) for name in names] for names in HAND_MARKS.values()]])


def read(reference: Reference) -> Landmarks:
    """One row, in the pixels of the whole picture."""
    seen = placed(reference) | (fingers := of_fingers(reference))
    names = tuple(dict.fromkeys((*MAIN_LANDMARKS, *seen)))
    values = np.array([seen.get(name, (0, 0, 0)) for name in names])
    size = tuple(reference.size) if reference.knows_size else None
    found = Landmarks.from_points(names, values[:, :2], values[:, 2], image_size=size, marking=reference.marking)
    return replace(found, hand_depths=_hand_depths(reference)) if fingers else found


def _marker(reference: Reference, name: str) -> Any:
    marker = reference.markers.get(name) or reference.markers.add()
    marker.name = name
    return marker


def place(reference: Reference, name: str, position: tuple[float, float]) -> None:
    """Set a marker by hand."""
    marker = _marker(reference, name)
    marker.co, marker.confidence, marker.hidden, marker.moved = position, 1, False, True


def move(reference: Reference, name: str, position: tuple[float, float]) -> None:
    """Drag a marker, or its guess. A head, wrist or ankle takes its own markers along."""
    if name in CLUSTERS:
        points: dict[str, Sequence[float]] = {
            each.name: tuple(each.co) for each in reference.markers if not each.hidden
        }
        guessed = tuple(joint for joint in (name, CLUSTERS[name].before) if joint not in points)
        if guessed and (stored := record.from_text(reference.record)):
            guesses = stored.solution.camera.project(stored.solution.motion.marks(guessed))[0]
            points |= zip(guessed, guesses, strict=True)
        for other, point in carried(name, points, position).items():
            reference.markers[other].co = point
    elif name in OF_HANDS and name not in reference.markers:
        _fill_hand(reference, name.partition("_")[0])
    place(reference, name, position)


def _fill_hand(reference: Reference, side: str) -> None:
    """A few markers say too little of a hand, so the first one that is placed gets guesses for the rest."""
    names, stored = HAND_MARKS[side], record.from_text(reference.record)
    if stored and not reference.is_clip and not any(name in reference.markers for name in names):
        guesses = stored.solution.camera.project(stored.solution.motion.marks(names))[0]
        for name, guess in zip(names, guesses, strict=True):
            marker = _marker(reference, name)
            marker.co, marker.confidence = guess, GUESSED


def follow_guesses(reference: Reference, solution: Solution, aims: Aims) -> Aims:
    """Bring those guesses to where this pose has their joints. Returns the aims, with theirs."""
    placed = of_fingers(reference)
    guessed = tuple(name for name, (*_, confidence) in placed.items() if abs(confidence - GUESSED) < 1e-6)
    if not guessed or solution.motion.hands is None:
        return aims
    for name, point in zip(guessed, solution.camera.project(solution.motion.marks(guessed))[0], strict=True):
        reference.markers[name].co = point
    return {**aims, **aims_of(solution, read(reference).named((*placed,)))}


def hide(reference: Reference, name: str) -> None:
    """A joint's detected markers go with it, or they would hold it where it was."""
    if name in placed(reference):
        for other in reference.markers:
            other.hidden |= CARRIER.get(other.name) == name and not other.moved
    marker = _marker(reference, name)
    marker.hidden = marker.moved = True


def write(reference: Reference, landmarks: Landmarks, keep_moved: bool = True) -> None:
    """Replace the markers with the first row. The user's edits stay."""
    moved = {marker.name for marker in reference.markers if keep_moved and marker.moved}
    kept = [state for state in snapshot(reference) if moved & {state["name"], CARRIER.get(state["name"])}]
    if not keep_moved:
        clear(reference)
    restore(reference, kept)
    weights = dict(zip(landmarks.names, landmarks.weights[0], strict=True))
    points = {
        name: point for name, point in zip(landmarks.names, landmarks.points[0], strict=True) if weights[name] > 0
    }
    for joint in reference.markers:
        if not joint.hidden:
            points |= carried(joint.name, points, tuple(joint.co))
    for name, point in points.items():
        if name not in reference.markers:
            marker = _marker(reference, name)
            marker.co, marker.confidence = point, weights[name]
    write_depths(reference, landmarks)
    reference.marking, reference.is_picking = landmarks.marking, False
    edits.write(reference, edits.read(reference))
    reference.depths.clear()


def write_depths(reference: Reference, landmarks: Landmarks) -> None:
    """The detector's guess at the fingers' depths, from the first row."""
    found = () if landmarks.hand_depths is None else landmarks.hand_depths[0].ravel().tolist()
    depths = dict(zip((name for names in HAND_MARKS.values() for name in names), found, strict=False))
    reference.markers.foreach_set("depth", [depths.get(name, 0.0) for name in reference.markers.keys()])  # noqa: SIM118


def clear(reference: Reference) -> None:
    """Remove the markers, and all that was solved from them."""
    reference.record = reference.problem = reference.edits = ""  # first, so that no update below solves again
    for stored in (reference.markers, reference.depths, reference.anchors):
        stored.clear()
    reference.muted, reference.zoomed_hand = set(), ""
    reference.marking, reference.is_picking, reference.alternative = "unknown", False, (0, 0)
    for bone in ROLLED_BONES:
        setattr(reference, f"roll_{bone}", 0)


def drop_figure(reference: Reference) -> None:
    """A standing figure in the middle of the picture."""
    left, top, right, bottom = reference.crop
    height = 0.85 * min(bottom - top, (right - left) / 0.6)
    clear(reference)
    for name in picking_order(reference.extras):
        x, y = DIAGRAM[name]
        _marker(reference, name).co = ((left + right) / 2 + x * height, (top + bottom) / 2 + (y - 0.5) * height)


def swap_sides(reference: Reference, parts: tuple[str, ...] | None = None) -> None:
    """Left for right: every marker, or those that end in one of `parts`."""
    for marker in reference.markers:
        if parts is None or marker.name.endswith(parts):
            marker.name, marker.moved = (
                mirrored_name(marker.name),
                marker.moved or mirrored_name(marker.name) != marker.name,
            )
    sided = ((edit, parts is None or "".join(edit.subject[1:2]).endswith(parts)) for edit in edits.read(reference))
    edits.write(reference, (other_side(edit) if is_swapped else edit for edit, is_swapped in sided))
    for depth in reference.depths:
        if parts is None or depth.name.endswith(parts):
            depth.order *= -1 if depth.name in ("shoulders", "hips") else 1
            depth.name = mirrored_name(depth.name)


def snapshot(reference: Reference) -> list[dict[str, Any]]:
    return [{"co": tuple(marker.co), **{key: getattr(marker, key) for key in _STORED}} for marker in reference.markers]


def restore(reference: Reference, states: list[dict[str, Any]]) -> None:
    reference.markers.clear()
    for state in states:
        marker = reference.markers.add()
        for key, value in state.items():
            setattr(marker, key, value)

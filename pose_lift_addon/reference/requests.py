"""A reference's markers and settings, as the solver takes them."""

from __future__ import annotations

from pathlib import Path

import bpy

from ...core.body.camera import FULL_FRAME_MM
from ...core.body.edits import Flip, Pin
from ...core.body.motion import Motion
from ...core.body.solution import Hints
from ...core.body.vocabulary import both_sides
from ...core.library.prior import Prior
from ...core.posing.request import Request
from ..armature.rig_handle import RigHandle
from ..properties import Reference
from . import edits, markers


def prior(scene: bpy.types.Scene) -> Prior:
    library = scene.pose_lift.library
    return Prior(library=Path(bpy.path.abspath(library)) if library else None)


def focal(reference: Reference) -> float | None:
    """In pixels, if it is known."""
    left, top, right, bottom = reference.crop
    typed = reference.lens / FULL_FRAME_MM * max(right - left, bottom - top)
    return {"ESTIMATE": 0, "EXIF": reference.exif_focal, "TYPED": typed}[reference.lens_source] or None


def build(
    scene: bpy.types.Scene, reference: Reference, handle: RigHandle, source: Motion, locked: frozenset[str]
) -> Request:
    """The `locked` bones are taken from `source`."""
    # A rig without clavicles cannot shrug its way onto the markers.
    lacking = set(both_sides("clavicle")) - handle.bone_map.bones.keys() if reference.fits_rig else set()
    # Pins are places in the rig's world, and are met there.
    said = (edit for edit in edits.read(reference) if not isinstance(edit, Flip | Pin))
    hints = Hints(
        depth_orders={depth.name: depth.order for depth in reference.depths} | edits.flips(reference),
        edits=tuple(said),
        locked=locked | lacking,
        lengths=handle.lengths if reference.fits_rig else None,
        focal=focal(reference),
        fidelity=1 - reference.naturalness,
        horizon=reference.horizon_angle,
        fingers=scene.pose_lift.use_fingers,
    )
    return Request(
        markers.read(reference),
        tuple(reference.crop),
        hints,
        source,
        prior(scene),
        scene.pose_lift.method,
    )

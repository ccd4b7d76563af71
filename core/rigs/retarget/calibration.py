"""Measures on the rig itself what a retargeter cannot read from it: its controls' spaces, its size, its IK stretch."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.skeleton import BONE_NAMES, HINGE_AXES, IS_HINGE, LEGS
from ...errors import InputError
from ..keys.channels import LOCATION, SCALE, Channel, Play, rotation_channels
from ..keys.mechanism import Goal, Placed, Posing, Spaces
from .controls import Control
from .ik_stretch import TRIAL_SCALES, trial_poses
from .retargeter import Retargeter, RigState
from .spaces import fit_space, measured_space

_PROBES = 5  # poses: their 15 angles are several times what any account of a space has to fit
_PROBE_TURN, _PROBE_BEND = 0.25, (0.5, 1.1)  # radians about each axis, and at hinges: within every rig's reach
_MOST_PASSES = 12  # each settles one more control of a chain from the root to a hand
_SETTLED = 1e-3  # radians, or leg lengths
_STILL, _NEARLY_STILL = 1e-4, 3e-3  # leg lengths under which a location is rounding: as computed, and as measured
_IK_SHRINKAGE = 0.04  # share of its length that a stretchy IK limb may lose to the solver, which is no change of size


def calibrate(retargeter: Retargeter, state: RigState, play: Play) -> None:
    scaled = np.abs(np.abs(np.linalg.det(state.bases[retargeter.sizing, :3, :3])) - 1).max() > _SETTLED
    if scaled or any(map(retargeter.is_carried, retargeter.placing + retargeter.bones)):
        movable = retargeter.moving
        # Until the spaces are known, shifting an FK control would only stretch its limb.
        retargeter.moving = {bone for bone in movable if not _is_fk(retargeter.controls[bone])}
        poses = _measure_spaces(retargeter, state, play)
        shrinks = any(chain.stretches for _, chain, _ in retargeter.mechanism.ik_chains())
        if scaled and abs((growth := _growth(retargeter, state, poses)) - 1) > (_IK_SHRINKAGE if shrinks else _SETTLED):
            retargeter.size = growth
            _measure_spaces(retargeter, state, play)
        retargeter.moving = movable
    _find_moving(retargeter, state)
    if retargeter.stretchy:
        _measure_stretch(retargeter, state, play)


def probe_poses(count: int) -> Motion:
    """Mild poses in which every bone is turned, each in its own way."""
    rng = np.random.default_rng(0)
    rotvec = _PROBE_TURN * np.sqrt(3) * rng.uniform(-1, 1, (count, len(BONE_NAMES), 3))
    rotvec[:, IS_HINGE] = rng.uniform(*_PROBE_BEND, (count, int(IS_HINGE.sum()), 1)) * HINGE_AXES[IS_HINGE]
    root = rng.uniform((-0.1, -0.1, 0.8), (0.1, 0.1, 1), (count, 3))
    return replace(Motion.rest(count), root=root, wxyz=rotations.from_rotvec(rotvec))


def as_spaces(frames: dict[int, Placed]) -> Spaces:
    return {bone: lambda _, frame=frame: frame for bone, frame in frames.items()}


def _measure_spaces(retargeter: Retargeter, state: RigState, play: Play) -> np.ndarray:
    """Pose the rig, see where the controls' spaces really went, and pose it again until they stay; then explain them.

    Returns the bones in the last of these poses.
    """
    skin, placing = retargeter.skin, retargeter.placing
    carried = [bone for bone in (*placing, *retargeter.bones) if retargeter.is_carried(bone)]
    motion, others = probe_poses(_PROBES), _scattered(retargeter)
    at_rest = _spaces_at_rest(retargeter, state, carried, play)
    frames = {bone: Placed(frame.rotation[0], frame.position[0], frame.scale) for bone, frame in at_rest.items()}
    for _ in range(_MOST_PASSES):
        plan = retargeter.plan(motion, state)
        body = retargeter.meant(plan)
        posing = retargeter.posing(plan, body, as_spaces(frames), others)
        poses = play(retargeter.channels_of(plan, posing))
        before, frames = frames, {bone: measured_space(posing, bone, poses) for bone in carried}
        leg = body.scale * retargeter.anatomy.leg
        if all(_gap(before[bone], frames[bone], leg) < _SETTLED for bone in carried):
            break
    for bone in sorted(carried, key=retargeter.in_ik.__contains__):
        above = [(True, each) for each in (*placing[: placing.index(bone) if bone in placing else None][::-1], -1)]
        carriers = above + [(False, node) for node in skin.order if bone not in placing]
        known = [] if bone in placing else retargeter.spaces.values()
        retargeter.spaces[bone] = fit_space(
            frames[bone], at_rest[bone].rotation[0], carriers, posing, body, skin, known
        )
    return poses


def _scattered(retargeter: Retargeter) -> dict[int, Goal]:
    """The roots go their own ways, which tells what follows each of them from what follows the body."""
    rng, matrices = np.random.default_rng(1), retargeter.rig.matrices
    goals = {}
    for bone in retargeter.placing if any(map(retargeter.is_carried, retargeter.bones)) else ():
        rotvec, shift = _PROBE_TURN * rng.uniform(-1, 1, (2, _PROBES, 3))
        turn = rotations.to_matrix(rotations.from_rotvec(rotvec))
        goals[bone] = Goal(turn @ matrices[bone, :3, :3], matrices[bone, :3, 3] + shift * retargeter.anatomy.leg)
    return goals


def _spaces_at_rest(retargeter: Retargeter, state: RigState, carried: list[int], play: Play) -> dict[int, Placed]:
    if not carried:
        return {}
    plan = retargeter.plan(Motion.rest(), state)
    bones, bases = [*retargeter.placing, *retargeter.bones], plan.state.bases.copy()
    settings = [retargeter.mechanism.settings[bone] for bone in bones]
    bases[bones, :3] = [np.eye(3, 4) * Placed.of(basis).scale for basis in bases[bones]]
    channels = rotation_channels(bones, np.tile(np.eye(3), (len(bones), 1, 1, 1)), settings)
    channels += [Channel(bone, LOCATION, np.zeros((1, 3)), each) for bone, each in zip(bones, settings, strict=True)]
    channels += plan.extra
    poses, posing = play([channel for channel in channels if channel.free]), Posing(retargeter.mechanism, bases, {})
    return {bone: measured_space(posing, bone, poses) for bone in carried}


def _is_fk(control: Control) -> bool:
    return 0 < control.node < len(BONE_NAMES) and not control.moves


def _growth(retargeter: Retargeter, state: RigState, poses: np.ndarray) -> float:
    """The legs' length in these poses, over the one that was assumed."""
    lengths = rotations.norm(np.diff(retargeter.figure.points[LEGS], axis=1))
    scales = np.median(rotations.norm(poses[..., :3, 1][:, retargeter.skin.bones[LEGS[:, :2]]]), 0)
    growth = float(np.average(scales, weights=lengths)) / retargeter.placement(state).scale
    if not growth > _SETTLED:
        raise InputError("its legs are scaled to nothing in Pose Mode")
    return growth


def _gap(a: Placed, b: Placed, leg: float) -> float:
    return float(max(np.abs(a.rotation - b.rotation).max(), np.abs(a.position - b.position).max() / leg))


def _find_moving(retargeter: Retargeter, state: RigState) -> None:
    """Which controls their parents do not bring along."""
    at_rest = RigState.at_rest(len(state.bases), state.up)
    plan = retargeter.plan(probe_poses(2), at_rest)
    plan = replace(plan, placement=plan.placement._replace(scale=plan.placement.scale / retargeter.size))
    solved, moving = retargeter.posing(plan, retargeter.meant(plan)).solved, set()
    for bone, control in retargeter.controls.items():
        space = retargeter.spaces.get(bone)
        # Shifting an FK control that the body brings along would only pull its limb apart.
        is_brought = _is_fk(control) and (not space.mover[0] if space else _hangs_in_place(retargeter, bone))
        slack = (_NEARLY_STILL if retargeter.spaces else _STILL) * retargeter.anatomy.leg
        if control.moves or (not is_brought and np.abs(solved[bone].position).max() > slack):
            moving.add(bone)
    retargeter.moving = moving


def _hangs_in_place(retargeter: Retargeter, bone: int) -> bool:
    """Whether a control is on its part's joint, under the control of the part above."""
    controls, figure = retargeter.controls, retargeter.figure
    node = controls[bone].node
    above = next((controls[each].node for each in retargeter.rig.lineage(bone)[1:] if each in controls), -1)
    is_on_joint = rotations.norm(controls[bone].pivot - figure.points[node]) < _STILL * figure.anatomy.leg
    return bool(is_on_joint and above == figure.parents[node])


def _measure_stretch(retargeter: Retargeter, state: RigState, play: Play) -> None:
    stretchy, tried = {chain.upper for chain in retargeter.stretchy}, np.repeat(TRIAL_SCALES[:, None], 3, 1)
    channels = retargeter.channels(retargeter.plan(trial_poses(retargeter.anatomy), state))
    poses = play([replace(c, values=tried) if c.attribute == SCALE and c.bone in stretchy else c for c in channels])
    retargeter.stretchy = [chain.measured(retargeter.mechanism, poses) for chain in retargeter.stretchy]

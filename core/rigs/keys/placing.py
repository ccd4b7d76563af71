"""Which frames of the takes are keyed, and where on the floor: beside each other, and facing the rig's forward."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.edits import Pin
from ...body.placement import moved
from ...errors import InputError, setting
from .heading import heading
from .loops import best_cycle, closed
from .takes import KeyOptions, Take

_STRAIGHT_ON = np.radians(30)  # a loop that travels this near to the way it faces is walking forwards
_LEAST_TRAVEL = 0.2  # metres in one cycle, under which its direction is noise


def in_range(take: Take, options: KeyOptions) -> np.ndarray:
    """The take's rows to key."""
    first, last = options.frame_range or (-np.inf, np.inf)
    return np.flatnonzero((take.counted >= first) & (take.counted <= last))


def placed_takes(takes: Sequence[Take], options: KeyOptions) -> tuple[list[Take], KeyOptions]:
    """The takes that reach into the range, with their cameras, and the options with a loop's frames as the range."""
    chosen = [take for take in takes if len(in_range(take, options))]
    if not chosen:
        frames = np.concatenate([take.counted for take in takes])
        raise InputError(f"no frame is in the range to key: they run from {frames.min()} to {frames.max()}")
    if options.loop:
        options = replace(options, frame_range=_cycle(chosen, options))
    main = chosen[0].solution.camera
    for number, take in enumerate(chosen[1:], 1):
        camera, root = take.solution.camera, take.solution.motion.root
        seen = (camera.view(root[:, None])[0, 0] - main.translation[0]) @ main.rotation[0]
        chosen[number] = moved_take(take, np.eye(3), (seen - root[0]) * (1, 1, 0))
    is_new_clip = chosen[0].fps is not None and options.destination in ("action", "nla")
    if is_new_clip and not (options.keep_view or chosen[0].is_calibrated):
        turn, start = _start(chosen[0], options)
        chosen = [moved_take(take, turn, -turn @ start) for take in chosen]
    return chosen, options


def _cycle(takes: Sequence[Take], options: KeyOptions) -> tuple[int, int]:
    """The main person's best cycle, among the frames that have everybody."""
    if (fps := takes[0].fps) is None or options.destination == "assets":
        raise InputError(setting("loop") + " needs a clip, and these are stills")
    spans = np.array([take.counted[in_range(take, options)[[0, -1]]] for take in takes])
    rows = in_range(takes[0], replace(options, frame_range=(spans[:, 0].max(), spans[:, 1].min())))
    if not len(rows):
        raise InputError(setting("loop") + " needs frames that have all these people")
    solution, frames = takes[0].solution[rows], takes[0].frames[rows]
    shots = np.zeros(len(rows)) if solution.shots is None else solution.shots
    first, last = best_cycle(solution.motion, frames / fps, solution.contacts, shots)
    return int(takes[0].counted[rows[first]]), int(takes[0].counted[rows[last]])


def _start(take: Take, options: KeyOptions) -> tuple[np.ndarray, np.ndarray]:
    """The turn (3, 3) that makes a clip set off facing −Y, and the floor (3,) under its first frame."""
    rows = in_range(take, options)
    motion = closed(take.solution.motion[rows]) if options.loop else take.solution.motion[rows[:1]]
    facing, travel = np.angle(np.exp(1j * heading(motion)).mean()), motion.root[-1] - motion.root[0]
    # A looped walk must hold its line, however many times it plays.
    course = np.arctan2(travel[0], -travel[1])
    is_walk = np.hypot(*travel[:2]) > _LEAST_TRAVEL and np.cos(course - facing) > np.cos(_STRAIGHT_ON)
    return rotations.about_z(-float(course if is_walk else facing)), motion.root[0] * (1, 1, 0)


def moved_take(take: Take, turn: np.ndarray, shift: np.ndarray) -> Take:
    def moved_pin(pin: Pin) -> Pin:
        return replace(pin, at=pin.at and tuple(turn @ pin.at + shift), normal=pin.normal and tuple(turn @ pin.normal))

    edits = tuple(moved_pin(edit) if isinstance(edit, Pin) else edit for edit in take.edits)
    return replace(take, solution=moved(take.solution, turn, shift), edits=edits)

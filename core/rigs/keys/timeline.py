"""From a take's own frames to the scene's, and the choice of frames to key."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.edits import Pin, Touch
from ...body.frames import Frames
from ...body.motion import Motion
from ...body.surface import MIRRORED_SUPPORTS
from ...editing.table import EditTable
from ...errors import InputError
from ...sequence.resampling import resampled
from .channels import LOCATION, QUATERNION, SCALE, Channel
from .loops import closed, repeated
from .placing import in_range
from .takes import LAST_FRAME, KeyOptions, Take


@dataclass(frozen=True)
class Timed(Frames):
    """A take on the scene's frames."""

    frames: np.ndarray
    rows: np.ndarray
    """(F,) the nearest row of the take."""
    motion: Motion
    contacts: np.ndarray | None
    shots: np.ndarray
    edits: EditTable | None = None
    """Its touches and pins."""

    def laps(self, count: int) -> Timed:
        """As a closed cycle, this many times over."""
        motion = repeated(closed(self.motion), count)
        laps = self[np.arange(len(motion)) % (len(self) - 1)]
        # A pin's place is another in each lap.
        edits = laps.edits and replace(laps.edits, places=np.nan * laps.edits.places, normals=0 * laps.edits.normals)
        return replace(laps, motion=motion, edits=edits)


def first_frame(takes: Sequence[Take], options: KeyOptions) -> int:
    """Of the source's frames that are keyed."""
    return int(min(take.frames[in_range(take, options)].min() for take in takes))


def on_scene_frames(take: Take, options: KeyOptions, scene_fps: float, origin: int | None = None) -> Timed:
    """Source frame `origin`, by default the first, lands on the start frame. Stills get one frame each."""
    rows = in_range(take, options)
    solution = take.solution
    motion, shots = solution.motion[rows], np.zeros(len(rows), int) if solution.shots is None else solution.shots[rows]
    if not (np.isfinite(motion.wxyz).all() and np.isfinite(motion.root).all()):
        raise InputError("the poses to key hold values that are not numbers")
    times = take.frames[rows] - (take.frames[rows[0]] if origin is None else origin)
    if take.fps is not None:
        times = times * scene_fps / take.fps
        if options.loop and times[-1] > times[0]:
            # A cycle must last a whole number of frames.
            times = np.interp(times, times[[0, -1]], (round(times[0]), round(times[0]) + max(round(np.ptp(times)), 2)))
    elif not (np.diff(times) > 0).all():
        times = np.arange(len(rows))
    if options.start_frame + times[-1] > LAST_FRAME:
        raise InputError(f"the keys would run past frame {LAST_FRAME}, the last that Blender has")
    frames = times if take.fps is None else np.arange(round(times[0]), round(times[-1]) + 1)
    motion, nearest = resampled(motion, times, frames, shots)
    contacts = None if solution.contacts is None else solution.contacts[rows[nearest]].astype(bool)
    held = [edit for edit in take.edits if isinstance(edit, Touch | Pin)]
    edits = _between_rows(EditTable.of(held, take.counted[rows]), times, frames, nearest) if held else None
    if options.mirror:
        edits = edits and edits.mirrored()
        motion, contacts = motion.mirrored(), None if contacts is None else contacts[:, MIRRORED_SUPPORTS]
    return Timed(frames + options.start_frame, rows[nearest], motion, contacts, shots[nearest], edits)


def _between_rows(table: EditTable, times: np.ndarray, wanted: np.ndarray, nearest: np.ndarray) -> EditTable:
    """A pin that moves from row to row does not step."""
    edits = table[nearest]
    if not table.parts:
        return edits
    places = np.apply_along_axis(lambda values: np.interp(wanted, times, values), 0, table.places)
    return replace(edits, places=np.where(np.isnan(places), edits.places, places))


def frames_to_key(channel: Channel, shots: np.ndarray, options: KeyOptions, leg: float) -> np.ndarray:
    """The rows of a channel that get a key. Both sides of a cut always do."""
    keep = np.zeros(len(shots), bool)
    cuts = np.flatnonzero(np.diff(shots))
    keep[[0, -1]] = keep[cuts] = keep[cuts + 1] = True
    if not options.tolerance:
        keep[:: options.step] = True
        return np.flatnonzero(keep)
    # In radians: a quaternion moves by half the angle, and a location by the angle times a leg's length.
    scale = {QUATERNION: 2.0, LOCATION: 1 / leg, SCALE: 2.0}.get(channel.attribute, np.sqrt(3))
    return fewest_keys(channel.values * scale, keep, np.radians(options.tolerance))


def fewest_keys(values: np.ndarray, keep: np.ndarray, tolerance: float) -> np.ndarray:
    """Rows, among them those in `keep`, between which straight lines stay within `tolerance` of the values (F, N)."""
    frames = np.arange(len(values))

    def errors(keys: np.ndarray) -> np.ndarray:
        lines = np.column_stack([np.interp(frames, keys, column) for column in values[keys].T])
        return rotations.norm(values - lines)

    keys = np.flatnonzero(keep)
    while (error := errors(keys)).max() > tolerance:
        span = np.searchsorted(keys, frames, "right") - 1
        worst = np.maximum.reduceat(error, keys)
        peaks = np.flatnonzero((error == worst[span]) & (error > tolerance))
        peaks = peaks[np.unique(span[peaks], return_index=True)[1]]
        start, end = keys[span[peaks]], keys[span[peaks] + 1]
        # Splitting near the middle of a long span keeps the number of passes logarithmic.
        margin = np.where(end - start > 64, (end - start) // 4, 0)
        keys = np.union1d(keys, peaks.clip(start + margin, end - margin))
    for parity in (0, 1, 0, 1):
        staying = keep[keys] | (np.arange(len(keys)) % 2 == parity)
        worst = np.maximum.reduceat(errors(keys[staying]), keys[staying])
        keys = keys[staying | (worst[np.cumsum(staying) - 1] > tolerance)]
    return keys

"""How a clip was keyed: where on the floor, on which frames, and with which options."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import lru_cache

import numpy as np

from ..body import rotations
from ..body.edits import Edit
from ..body.solution import Solution
from ..errors import InputError
from ..rigs.keys.placing import moved_take
from ..rigs.keys.takes import KeyOptions, Take
from ..rigs.keys.timeline import Timed, on_scene_frames
from .clip import Clip, Track

VERSION = 1
_OPTIONS = {each.name for each in fields(KeyOptions)}


@dataclass(frozen=True)
class Layout:
    options: KeyOptions
    """Its range is that of the frames that have keys."""
    origin: int
    """The landmarks' frame that is on the start frame."""
    fps: float
    """The rate at which the landmarks' frames were taken to play."""
    scene_fps: float
    turn: float
    """About Z, from the solution's world to the keys'."""
    shift: Sequence[float]
    object_basis: Sequence[Sequence[float]]
    left_out: Sequence[str] = field(default_factory=list)
    """The names of the controls whose keys are not the clip's."""

    def keyed_frames(self, clip: Clip, rows: slice | np.ndarray | int) -> np.ndarray:
        """Where these rows were keyed. That may be between frames."""
        return self.options.start_frame + (clip.track.landmarks.frames[rows] - self.origin) * self.scene_fps / self.fps

    def keyed_rows(self, clip: Clip) -> tuple[int, int]:
        """Start and stop."""
        first, last = self.options.frame_range or clip.numbers[[0, -1]]
        return int(np.searchsorted(clip.numbers, first)), int(np.searchsorted(clip.numbers, last, "right"))

    def row_at(self, clip: Clip, frame: float) -> int | None:
        """The nearest to this frame of the keys; None before and after them."""
        start, stop = self.keyed_rows(clip)
        first, last = self.keyed_frames(clip, np.array([start, stop - 1]))
        if not round(first) <= round(frame) <= round(last):
            return None
        frames, wanted = (
            clip.track.landmarks.frames,
            self.origin + (frame - self.options.start_frame) * self.fps / self.scene_fps,
        )
        after = int(np.clip(np.searchsorted(frames, wanted), start, stop - 1))
        return after - int(after > start and wanted - frames[after - 1] < frames[after] - wanted)

    def timed(self, track: Track, numbers: np.ndarray, edits: tuple[Edit, ...]) -> Timed:
        """Some rows, as keying had them."""
        take = Take(track.solution, track.landmarks.frames, self.fps, numbers=numbers, edits=edits)
        placed = moved_take(take, rotations.about_z(self.turn), np.array(self.shift))
        return on_scene_frames(placed, self.options, self.scene_fps, self.origin)

    def goes_on_from(self, other: Layout, clip: Clip) -> bool:
        """Whether both put the same rows on the same frames, and together leave no gap."""
        (start, stop), (other_start, other_stop) = self.keyed_rows(clip), other.keyed_rows(clip)
        ends = np.array([0, -1])
        is_aligned = np.abs(self.keyed_frames(clip, ends) - other.keyed_frames(clip, ends)).max() <= 0.5
        return bool(is_aligned and start <= other_stop and other_start <= stop)

    def with_range_of(self, other: Layout) -> Layout:
        ends = [*(self.options.frame_range or ()), *(other.options.frame_range or ())]
        first = min(self, other, key=lambda layout: layout.options.start_frame)
        options = replace(self.options, frame_range=(min(ends), max(ends)), start_frame=first.options.start_frame)
        left_out = [name for name in self.left_out if name in other.left_out]
        return replace(self, options=options, origin=first.origin, left_out=left_out)

    def to_text(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)}, default=lambda value: value.tolist())


def move_between(solved: Solution, placed: Solution) -> tuple[float, list[float]]:
    """The turn about Z, and then the shift, by which a solution was placed."""
    rotation = placed.camera.rotation[0].T @ solved.camera.rotation[0]
    shift = placed.motion.root[0] - rotation @ solved.motion.root[0]
    return float(np.arctan2(rotation[1, 0], rotation[0, 0])), shift.tolist()


@lru_cache(maxsize=8)
def from_text(text: str) -> Layout:
    try:
        stored = json.loads(text)
        if stored.pop("version") > VERSION:
            raise InputError("this clip was keyed by a newer Pose Lift")
        options = {name: value for name, value in stored.pop("options").items() if name in _OPTIONS}
        first, last = options.pop("frame_range")
        return Layout(KeyOptions(**options, frame_range=(first, last)), **stored)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"the record of how this clip was keyed is damaged: {error}") from error

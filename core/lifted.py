"""One person in 3D, and the files that it can be saved as."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from .body.edits import Edit
from .body.hand_skeleton import HAND_POINTS
from .body.solution import Solution
from .body.views import MatchedView
from .body.vocabulary import JOINT_NAMES
from .editing.table import row_finder
from .errors import InputError
from .io import media
from .io.calibration import MeasuredCamera
from .io.joints_csv import write_joints
from .io.outputs import PREVIEW, RESULTS, check_output, guarded, kind_of
from .io.preview_png import write_preview
from .io.sources import source_files
from .io.text import naming
from .limits import DEFAULT_FPS
from .reading import Person
from .rigs.keys.takes import Take
from .storage import blender_text

FilePath = str | PathLike[str]


@dataclass(frozen=True)
class Lifted:
    """One person in 3D."""

    person: Person
    solution: Solution
    """One row for each row of `person.landmarks`."""
    notes: tuple[str, ...] = ()
    """What was assumed or left out, a line each."""
    source: Path | None = None
    edits: tuple[Edit, ...] = ()
    """With the source's frame numbers."""
    views: tuple[MatchedView, ...] = ()
    """If there were several, each of them, the first included."""
    lens: MeasuredCamera | None = None
    """The first input's camera in a calibration. The solution's camera is its pinhole."""

    @property
    def is_calibrated(self) -> bool:
        """Whether its size and place were measured."""
        return bool(self.views and self.lens)

    def joints(self) -> np.ndarray:
        """(R, 18, 3) `JOINT_NAMES` in metres, in camera space, for every row of the source; NaN for no pose."""
        joints = np.full((len(self.person.source_frames), len(JOINT_NAMES), 3), np.nan)
        joints[self.person.rows] = self.solution.joints_in_view()
        if (hands := self.solution.motion.hands) is not None:
            joints[self.person.rows[hands.alone]] = np.nan
        return joints

    def hands(self) -> np.ndarray:
        """(R, 2, 21, 3) `HAND_POINTS` of the left hand and the right, as `joints` gives; NaN for one not seen."""
        hands = np.full((len(self.person.source_frames), 2, len(HAND_POINTS), 3), np.nan)
        hands[self.person.rows] = self.solution.hands_in_view()
        return hands

    def take(self) -> Take:
        """The result with its timing, as keying takes it."""
        landmarks = self.person.landmarks
        frames = landmarks.frames if landmarks.fps else self.person.rows + 1
        labels = tuple(map(blender_text, self.person.labels))
        numbers = self.person.numbers if landmarks.fps else None
        edits = self.edits
        if numbers is None:
            rows_of = row_finder(self.person.numbers)
            edits = tuple(replace(edit, frames=(frame, frame)) for edit in edits for frame in frames[rows_of(edit)])
        take = Take(self.solution, frames, landmarks.fps, landmarks.image_size, labels, numbers, edits=edits)
        return replace(take, is_calibrated=self.is_calibrated, views=self.views)

    def save(self, output: FilePath, picture: FilePath | None = None) -> None:
        """Write the joints (.csv), the motion (.bvh) or a preview (.png), which is drawn over `picture`."""
        path, landmarks = Path(output), self.person.landmarks
        if path.suffix.lower() not in (".csv", ".bvh", ".png"):
            raise InputError(f"{path}: the output must be a .csv, .bvh or .png file")
        inputs = source_files(self.source, Path(picture) if picture else None, *(view.source for view in self.views))
        with naming(path), guarded(path, RESULTS[path.suffix.lower()], inputs):
            match path.suffix.lower():
                case ".csv":
                    hands = None if self.solution.motion.hands is None else self.hands()
                    write_joints(path, self.person.source_frames, self.joints(), hands)
                case ".bvh":
                    from .io.mocap.bvh_writer import write_bvh

                    write_bvh(path, self.solution.motion, landmarks.fps or DEFAULT_FPS, landmarks.frames)
                case ".png":
                    frames = self.person.numbers
                    write_preview(path, landmarks, self.solution, self._backdrops(picture, path), frames)

    def _backdrops(self, picture: FilePath | None, output: Path) -> Callable[[int], np.ndarray | None]:
        """Each row's picture: the one given, the source itself, or one of the same name beside the source."""
        place = Path(picture) if picture else self.source
        if place is None:
            return lambda row: None
        if media.is_video(place):
            frames = media.open_video(place).frames()
            numbers = self.person.landmarks.frames - self.person.source_frames[0] + 1
            return lambda row: next((pixels for number, pixels in frames if number >= numbers[row]), None)
        if not place.is_dir() and (picture or media.is_media(place)):
            return lambda row: media.read_picture(place)
        pictures = media.pictures_in(place if place.is_dir() else place.parent)
        by_name = {path.stem: path for path in pictures}
        count, stem = len(self.person.source_frames), place.stem.removesuffix("_keypoints").removesuffix("_openpose")

        def backdrop(row: int) -> np.ndarray | None:
            path = by_name.get(self.person.labels[row] if self.person.labels else stem if count == 1 else "")
            if path is None and place.is_dir() and len(pictures) == count:
                path = pictures[self.person.rows[row]]
            if path is None or kind_of(path) == PREVIEW:
                return None
            check_output(output, PREVIEW, [path])
            return media.read_picture(path)

        return backdrop

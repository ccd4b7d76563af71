"""Detection in what the panel calls a reference: a picture, movie or image sequence, of which a crop is in use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io import media
from ..progress import Progress
from .detect import COMPANY, HAND_ALONE, detect_footage, in_still, studied_whole
from .evidence import Detected, assembled, evidence
from .hand_evidence import hand_evidence
from .isolation import isolated
from .search import person_at


@dataclass(frozen=True)
class Film:
    """Some frames of a movie or, where `fps` is given, of an image sequence."""

    path: Path
    first: int
    last: int
    fps: float | None = None

    def open(self) -> media.Footage:
        if self.fps:
            return media.open_sequence(self.path, self.first, self.last, self.fps)
        return media.open_video(self.path, self.first, self.last)


@dataclass(frozen=True)
class Crop:
    """All pixels that go in or come out are the whole picture's."""

    size: tuple[int, int]
    box: tuple[float, float, float, float]
    """Left, top, right, bottom."""

    def cut(self, picture: np.ndarray) -> np.ndarray:
        left, top, right, bottom = np.round(self.box * np.tile(picture.shape[1::-1] / np.array(self.size), 2))
        return np.ascontiguousarray(
            picture[int(top) : int(max(bottom, top + 1)), int(left) : int(max(right, left + 1))]
        )

    def restore(self, detected: Detected, scale: np.ndarray) -> Detected:
        landmarks = detected.landmarks
        points = (landmarks.points / scale + self.box[:2]) * (landmarks.weights > 0)[..., None]
        return replace(detected, landmarks=replace(landmarks, points=points, image_size=self.size))


@isolated()
def detect_still(
    source: np.ndarray | Film,
    crop: Crop,
    near: tuple[float, float] | None = None,
    clicked: bool = False,
    fingers: bool = True,
) -> Detected:
    """The person who was clicked; else the one near this pixel, if any; else the most prominent."""
    whole = next(source.open().frames())[1] if isinstance(source, Film) else source
    picture, scale = crop.cut(whole), whole.shape[1::-1] / np.array(crop.size)
    figure, people = (None, 0) if clicked else in_still(picture, 1, counted=near is None)
    if near is not None:
        pixel = (np.array(near) - crop.box[:2]) * scale
        if figure is None or figure.distance_to(pixel) > 0.1 * figure.height:
            figure = person_at(picture, pixel) or figure
    figure, hands = studied_whole(picture, figure, fingers, may_be_hand=fingers)
    if figure is None and not any(hands):
        raise InputError("No person found there" if clicked else "No person found in the picture")
    hand_rows = [hand_evidence(hands, (picture.shape[1], picture.shape[0]))]
    detected = crop.restore(assembled([evidence(figure)], None, hands=hand_rows), scale)
    return replace(detected, notes=(COMPANY,) * (people > 1) if figure else (HAND_ALONE,))


@isolated(is_long=lambda film: True)
def detect_film(
    film: Film,
    crop: Crop,
    near: tuple[float, float] | None = None,
    every_frame: bool = True,
    progress: Progress | None = None,
    fingers: bool = True,
) -> Detected:
    """Track the person who starts nearest to this pixel, or the most prominent."""
    footage = film.open()
    scale = next(footage.frames())[1].shape[1::-1] / np.array(crop.size)

    def unread() -> Iterator[tuple[int, Callable[[], np.ndarray]]]:
        return ((number, partial(lambda whole: crop.cut(whole()), pixels)) for number, pixels in footage.unread())

    pixel = None if near is None else (np.array(near) - crop.box[:2]) * scale
    cropped = replace(footage, unread=unread)
    found = detect_footage(cropped, film.path.name, 1, False, every_frame, progress, pixel, fingers)
    detected = crop.restore(found, scale)
    return replace(detected, notes=tuple(note for note in detected.notes if near is None or note != COMPANY))

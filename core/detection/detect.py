"""The entry to detection: from a picture, a folder or a video to one person's landmarks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..errors import InputError, setting
from ..io import media
from ..limits import DEFAULT_FPS
from ..progress import Progress
from ..threads import mapped
from .consensus import studied
from .evidence import Detected, assembled, evidence
from .hand_evidence import hand_evidence
from .hands import Pair, by_side, hands_of, instead_of, with_wrists_at
from .isolation import isolated
from .search import CLEAR, everyone, first_impression, has_company, main_person
from .sighting import Sighting
from .tracking import Tracker
from .video import Frame, close_up, tracked

COMPANY = "there are several people; the most prominent one was taken"
HAND_ALONE = "a hand was found without a body"
_MOSTLY_A_HAND = 0.4
"""The share of a film's frames in which a large hand makes it a film of that hand."""


@isolated(is_long=lambda path: media.is_video(path) or path.is_dir())
def detect(
    path: Path,
    person: int = 1,
    *,
    stills: bool | None = None,
    fps: float | None = None,
    thorough: bool = False,
    every_frame: bool = True,
    progress: Progress | None = None,
    fingers: bool = True,
) -> Detected:
    """Find a person, counted from 1, the most prominent.

    With `stills` each frame is searched afresh; otherwise the person is tracked. Left at None, a video is tracked, and
    so is a folder whose pictures follow on from each other. `thorough` gives each tracked frame as many looks as a
    still. Without `every_frame`, the frames of a fast video that the default method would drop are left empty.
    With `fingers` their hands are found too, and a close-up of a hand gives that hand alone.
    """
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f"{path}: the frame rate must be positive, not {fps:g}")
    footage = media.open_footage(path)
    paths = [] if media.is_video(path) else media.pictures_in(path) if path.is_dir() else [path]
    if stills is None:
        stills = bool(paths) and not (len(paths) > 1 and (fps or _follow_on(paths)))
    rate = None if stills else fps or footage.fps or DEFAULT_FPS
    detected = detect_footage(
        replace(footage, fps=rate), str(path), person, thorough, every_frame, progress, None, fingers
    )
    if rate and not (fps or footage.fps):
        note = f"the pictures were taken for a sequence at {rate:g} frames a second; "
        note += setting("fps") + " or " + setting("stills") + " says otherwise"
        detected = replace(detected, notes=(*detected.notes, note))
    if COMPANY in detected.notes:
        chooses = COMPANY + "; " + setting("person") + " chooses"
        detected = replace(detected, notes=tuple(chooses if note == COMPANY else note for note in detected.notes))
    if path.is_dir():
        return replace(detected, labels=tuple(path.stem for path in paths) if stills else ())
    return replace(detected, landmarks=replace(detected.landmarks, focal=media.exif_focal(path) if paths else None))


def detect_footage(
    footage: media.Footage,
    source: str,
    person: int = 1,
    thorough: bool = False,
    every_frame: bool = True,
    progress: Progress | None = None,
    near: np.ndarray | None = None,
    fingers: bool = True,
) -> Detected:
    """Footage with a frame rate is tracked. `source` names it in messages, and `near` is the `Tracker`'s."""
    if person < 1:
        raise InputError(f"{source}: people are counted from 1, so there is no person {person}")
    may_be_hand = fingers and person == 1
    if footage.fps and may_be_hand and _opens_on_a_hand(footage) and (hand := _filmed_hand(footage, progress)):
        return hand
    tracker = Tracker(person, near)
    counts = [0]

    def searched(unread: tuple[int, Callable[[], np.ndarray]]) -> Frame:
        picture = unread[1]()
        figure, count = in_still(picture, person, counted=footage.count == 1)
        figure, hands = studied_whole(picture, figure, fingers, may_be_hand)
        counts.append(count if figure or not any(hands) else 1)
        return Frame(unread[0], figure, (picture.shape[1], picture.shape[0]), hands)

    # A lone picture spreads its looks over the cores instead.
    spread: Callable[..., Iterator[Frame]] = map if footage.count == 1 else mapped
    rows, hand_rows, numbers, sizes, looked_at, doubtful, close_ups = [], [], [], set(), 0, 0, 0
    for frame in (
        tracked(footage, tracker, thorough, every_frame, fingers) if footage.fps else spread(searched, footage.unread())
    ):
        rows.append(evidence(frame.figure))
        hand_rows += [hand_evidence(frame.hands, frame.size)] if fingers else []
        numbers.append(frame.number)
        if frame.size:
            sizes.add(frame.size)
            looked_at, doubtful = looked_at + 1, doubtful + bool(frame.figure and frame.figure.quality < CLEAR)
            close_ups += not frame.figure and any(frame.hands or ())
        if progress:
            progress(len(rows), max(footage.count, len(rows)))
    people, empty = max(tracker.people, *counts), looked_at - close_ups - sum(row.any() for row in rows)
    if empty == looked_at:
        if footage.fps and may_be_hand and (hand := _filmed_hand(footage, progress)):
            return hand
        only = f"there is no person {person}: only {people} found"
        raise InputError(f"{source}: {only if 0 < people < person else 'no person found'}")
    notes, unit = [COMPANY] * (people > 1 and person == 1), "frames" if footage.fps else "pictures"
    if empty:
        notes.append(f"the person was not found in {empty} of {looked_at} {unit}")
    if close_ups:
        notes.append(HAND_ALONE + f", in {close_ups} of {looked_at} {unit}" * (len(rows) > 1))
    if doubtful:
        where = f" in {doubtful} of {looked_at} {unit}" * (len(rows) > 1)
        notes.append(f"the figure is hard to make out{where}, so its landmarks may be wrong")
    if (span := numbers[-1] - numbers[0] + 1) < 0.9 * footage.count - 2:
        notes.append(f"the video ends after {span} of the {footage.count} frames that it announces; it may be cut off")
    size = sizes.pop() if len(sizes) == 1 else None
    return replace(assembled(rows, size, numbers, footage.fps, hand_rows), notes=tuple(notes))


def studied_whole(
    picture: np.ndarray, figure: Sighting | None, fingers: bool, may_be_hand: bool
) -> tuple[Sighting | None, Pair]:
    """A still's figure with its hands or, where the picture is of hands, those alone."""
    if may_be_hand and (hands := instead_of(figure, picture)):
        return None, by_side(hands)
    figure = figure and studied(picture, figure)
    pair = hands_of(picture, figure if fingers else None, is_still=True)
    return figure and with_wrists_at(pair, figure), pair


def _opens_on_a_hand(footage: media.Footage) -> bool:
    picture = next((pixels for _, pixels in footage.frames()), None)
    return picture is not None and bool(instead_of(first_impression(picture), picture, is_thorough=False))


def _filmed_hand(footage: media.Footage, progress: Progress | None) -> Detected | None:
    """None unless a hand fills much of the film."""
    rows, numbers, size, rightness = [], [], None, []
    for frame in close_up(footage):
        rows.append(hand_evidence(frame.hands, size := frame.size))
        numbers.append(frame.number)
        rightness += [frame.hands[0].rightness] if frame.hands and frame.hands[0] else []
        if progress:
            progress(len(rows), max(footage.count, len(rows)))
    if len(rightness) <= _MOSTLY_A_HAND * len(rows):
        return None
    is_its_side = np.eye(2)[int(np.mean(rightness) > 0.5)][:, None, None]
    found = assembled([evidence(None)] * len(rows), size, numbers, footage.fps, [row * is_its_side for row in rows])
    lost = f"it was not found in {len(rows) - len(rightness)} of {len(rows)} frames"
    return replace(found, notes=(HAND_ALONE, *[lost] * (len(rightness) < len(rows))))


@isolated()
def count_people(path: Path) -> int:
    """How many people the first picture or frame shows."""
    return len(everyone(media.first_picture(path)))


def in_still(picture: np.ndarray, person: int, counted: bool) -> tuple[Sighting | None, int]:
    """The person, and how many people there are at least."""
    if person > 1:
        figures = everyone(picture)
        return figures[person - 1] if person <= len(figures) else None, len(figures)
    figure = main_person(picture)
    return figure, 0 if figure is None else 1 + (counted and has_company(picture, figure))


def _follow_on(paths: Sequence[Path]) -> bool:
    """Whether these are a film's frames: named alike, and of a person who hardly moves from one to the next."""
    if len(paths) < 3 or len({re.sub(r"\d+", "", path.name) for path in paths}) > 1:
        return False
    steps = []
    for start in sorted({(len(paths) - 2) * quarter // 4 for quarter in range(5)}):
        for before, after in pairwise(first_impression(media.read_picture(path)) for path in paths[start : start + 2]):
            if before and after:
                steps.append(before.apart_from(after) < 0.06)
        if steps.count(False) > 1:
            break
    return steps.count(True) > 2 * steps.count(False)

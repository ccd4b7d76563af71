"""Which frames of a video get which looks.

Only about ten frames a second are tracked, one after the other. The frames between them, and further looks at a slow
video, depend on nothing but those two, so they run on the other cores and the results do not depend on timing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np

from ..io.media import Footage
from ..threads import mapped
from .consensus import STILL_LOOKS, studied, varied
from .detector import DETECTOR
from .hands import Pair, followed_hand, hands_of
from .regions import Region
from .search import CLEAR, settled
from .sighting import Sighting
from .tracking import LOST, Tracker

_LOOKS_A_SECOND = 30  # the steps of the default method's clock
_STEPS_A_STRIDE = 3  # from one tracked frame to the next: in a tenth of a second a person stays within their region
_LONGEST_STEP = 8  # frames: a stride's frames wait in memory
_HANDLESS = 3  # hands cost nearly half as much as the body, so they are left out of one step in this many
_SAME_PERSON = 0.4  # heights that a body can be from where it was less than a stride before or after


@dataclass(frozen=True)
class Frame:
    number: int
    figure: Sighting | None
    size: tuple[int, int] | None
    """The picture's width and height. None if it was not looked at."""
    hands: Pair | None = None
    """None if they were not looked for."""


@dataclass(frozen=True)
class _Unseen:
    number: int
    pixels: Callable[[], np.ndarray]
    look: int
    """Which of the varied looks is its turn."""
    steps: int
    """Of the clock, since the last frame that fell on one. 0 if this falls between two."""


def _strides(footage: Footage, fps: float) -> Iterator[list[_Unseen]]:
    """Runs of frames, each ending with one to track."""
    step = min(max(round(fps / _LOOKS_A_SECOND), 1), _LONGEST_STEP)
    stride: list[_Unseen] = []
    on_clock, look, since_tracked = None, 0, _STEPS_A_STRIDE
    for number, pixels in footage.unread():
        gap = step if on_clock is None else number - on_clock
        steps = max(round(gap / fps * _LOOKS_A_SECOND), 1) if gap >= step else 0
        stride.append(_Unseen(number, pixels, look, steps))
        if steps:
            on_clock, look, since_tracked = number, look + min(steps, _STEPS_A_STRIDE), since_tracked + steps
        if since_tracked >= _STEPS_A_STRIDE:
            yield stride
            stride, since_tracked = [], 0
    if stride:
        yield stride


def _on_the_way(start: Region, end: Region, share: float) -> Region:
    turn = (end.angle - start.angle + np.pi) % (2 * np.pi) - np.pi
    centre, size = start.centre + share * (end.centre - start.centre), start.size + share * (end.size - start.size)
    return Region(centre, size, start.angle + share * turn)


def _between(picture: np.ndarray, ends: list[Sighting], share: float, look: int, is_one_shot: bool) -> Sighting | None:
    """The person, if they are where one of the tracked frames on either side has them, or on the way."""
    figures = []
    if is_one_shot and len(ends) == 2:
        figure = DETECTOR.measure(picture, varied(_on_the_way(ends[0].region, ends[1].region, share), look))
        if figure.quality >= min(CLEAR, *(end.quality for end in ends)):
            return figure
        figures += [figure] * (figure.quality >= LOST)
    for end in ends:
        figure = settled(picture, DETECTOR.measure(picture, end.region))
        if figure.quality >= CLEAR and figure.apart_from(end) < _SAME_PERSON:
            return figure
    return figures[0] if figures else None


def tracked(
    footage: Footage, tracker: Tracker, thorough: bool, every_frame: bool, fingers: bool = False
) -> Iterator[Frame]:
    """Each frame in turn. Without `every_frame`, those that fall between the clock's steps are not looked at."""
    assert footage.fps

    def track(stride: list[_Unseen]) -> tuple[list[_Unseen], Sighting | None, int]:
        picture = stride[-1].pixels()
        figure = tracker.follow(picture, stride[-1].look)
        return [*stride[:-1], replace(stride[-1], pixels=lambda: picture)], figure, tracker.shot

    def finish(frame: _Unseen, find: Callable[[np.ndarray], Sighting | None] | Sighting | None) -> Frame:
        picture = frame.pixels()
        figure = find(picture) if callable(find) else find
        further = STILL_LOOKS if thorough else min(frame.steps, _STEPS_A_STRIDE) - 1
        if figure and further > 0:
            figure = studied(picture, figure, further, first=frame.look + 1)
        is_due = thorough or frame.steps > 1 or (frame.steps and frame.look % _HANDLESS != _HANDLESS - 2)
        hands = hands_of(picture, figure, is_still=thorough) if fingers and is_due else None
        return Frame(frame.number, figure, (picture.shape[1], picture.shape[0]), hands)

    def tasks(fps: float) -> Iterator[Callable[[], Frame]]:
        start, before, last_shot = 0, None, 0
        for (*others, last), after, shot in mapped(track, _strides(footage, fps), most=1):
            ends = [figure for figure in (before, after) if figure]
            for frame in others:
                share = (frame.number - start) / (last.number - start)
                find = partial(_between, ends=ends, share=share, look=frame.look, is_one_shot=shot == last_shot)
                is_wanted = frame.steps or every_frame
                yield partial(finish, frame, find) if is_wanted else partial(Frame, frame.number, None, None)
            yield partial(finish, last, after)
            start, before, last_shot = last.number, after, shot

    return mapped(call, tasks(footage.fps))


def close_up(footage: Footage) -> Iterator[Frame]:
    """One hand without a body, followed through every frame. It stands on both sides until the film has shown which."""
    hand, missed = None, 0
    for number, picture in footage.frames():
        hand = None if missed % _STEPS_A_STRIDE else followed_hand(picture, hand)
        missed = 0 if hand else missed + 1
        yield Frame(number, None, (picture.shape[1], picture.shape[0]), (hand, hand))

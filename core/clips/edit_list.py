"""Between a clip's edits, which have frames, and those of the one frame that the panel shows, which have none."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..body.edits import Edit, MarkerAt, Pin, described
from ..body.limbs import CARRIER
from ..errors import InputError

Markers = Mapping[str, tuple[float, float] | None]
"""By name, a marker's pixel, or None if it is hidden."""
_SAME_PIXEL = 0.01


def frames_of(edit: Edit) -> tuple[int, int]:
    """Every edit of a clip has them."""
    assert edit.frames
    return edit.frames


def holds(edit: Edit, first: int, last: int) -> bool:
    return frames_of(edit)[0] <= last and first <= frames_of(edit)[1]


def within(edits: Iterable[Edit], first: int, last: int) -> tuple[Edit, ...]:
    """For a clip with these frames. An edit that has none of them is refused."""
    whole = [replace(edit, frames=edit.frames or (first, last)) for edit in edits]
    if outside := next((edit for edit in whole if not holds(edit, first, last)), None):
        raise InputError(f'the edit "{described(outside)}" is outside the clip, which runs from {first} to {last}')
    return tuple(replace(e, frames=(max(frames_of(e)[0], first), min(frames_of(e)[1], last))) for e in whole)


def timeless(edit: Edit) -> Edit:
    return replace(edit, frames=None)


def along(edit: Edit, path: Sequence[Edit]) -> tuple[Edit, ...]:
    """The edits of a path, which follow each other in time, in place of this one. Its ends hold beyond it."""
    if not path:
        return (edit,)
    first, last = frames_of(edit)
    starts = [first, *(frames_of(step)[0] for step in path[1:]), last + 1]
    spans = ((max(start, first), min(stop - 1, last)) for start, stop in pairwise(starts))
    return tuple(replace(step, frames=span) for step, span in zip(path, spans, strict=True) if span[0] <= span[1])


def on_frame(edits: Iterable[Edit], number: int) -> tuple[Edit, ...]:
    """The last word on each subject."""
    return tuple({edit.subject: timeless(edit) for edit in edits if holds(edit, number, number)}.values())


def marker_edits(shown: Markers, now: Markers) -> list[Edit]:
    """What has become of the markers. Those that only went along with their joint need no edit of their own."""

    def differs(name: str) -> bool:
        was, is_at = shown.get(name), now[name]
        return was != is_at if was is None or is_at is None else np.abs(np.subtract(was, is_at)).max() > _SAME_PIXEL

    changed = [name for name in now if differs(name)]
    places = {name: at and (round(at[0], 2), round(at[1], 2)) for name in changed for at in [now[name]]}
    return [MarkerAt(name, places[name]) for name in changed if CARRIER.get(name) not in changed]


def _without_frame(edit: Edit, number: int) -> list[Edit]:
    first, last = frames_of(edit)
    return [replace(edit, frames=span) for span in ((first, number - 1), (number + 1, last)) if span[0] <= span[1]]


def revised(edits: Sequence[Edit], number: int, removed: Iterable[Edit], added: Sequence[Edit]) -> tuple[Edit, ...]:
    """After the user has removed and added these on one frame.

    An edit that is changed or removed is so on all its frames. One that is only overruled loses just this frame, and
    so does a marker's: its place on one frame says nothing of the others.
    """
    gone, new = (
        {edit.subject for edit in removed},
        {edit.subject: replace(edit, frames=(number, number)) for edit in added},
    )
    result: list[Edit] = []
    for edit in edits:
        if not (holds(edit, number, number) and edit.subject in gone | new.keys()):
            result.append(edit)
        elif edit.subject in new and not isinstance(edit, MarkerAt):
            new[edit.subject] = replace(new[edit.subject], frames=edit.frames)
        elif added:
            result += _without_frame(edit, number)
    return *result, *new.values()


def transformed(edit: Edit, matrix: np.ndarray) -> Edit:
    """In the world to which this similarity (4, 4) leads."""
    if not (isinstance(edit, Pin) and edit.at):
        return edit
    x, y, z = (matrix @ (*edit.at, 1))[:3].round(5).tolist()
    normal = edit.normal and tuple((matrix[:3, :3] @ edit.normal / np.linalg.norm(matrix[:3, 0])).round(5).tolist())
    return replace(edit, at=(x, y, z), normal=normal)

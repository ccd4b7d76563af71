"""What is given of each view, and what comes back."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.solution import Solution
from ..body.swapping import mirror_image
from ..body.views import MatchedView
from ..errors import InputError
from ..limits import MAX_VIEWS


def check_count(first: object, count: int) -> None:
    """`first` names the first view."""
    if count > MAX_VIEWS:
        raise InputError(f"{first}: {count} views are over the limit of {MAX_VIEWS}")


@dataclass(frozen=True)
class View:
    """A further picture of the pose, or film of the take. What is None is found, or else is as for the first input."""

    source: str | PathLike[str] | Landmarks
    offset: float | None = None
    """The seconds by which it started after the first input."""
    fps: float | None = None
    image_size: tuple[int, int] | None = None
    person: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.source, Landmarks):
            object.__setattr__(self, "source", Path(self.source))
        if self.offset is not None and not math.isfinite(self.offset):
            raise InputError("a view's offset is a number of seconds")

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None


@dataclass(frozen=True)
class Sighted:
    """The people that one camera saw."""

    name: str
    """For messages."""
    people: tuple[Landmarks, ...]
    """The likeliest first, all with the same rows. The first view's first person is the one to lift."""
    camera: Camera | None = None
    """From the first camera's space: measured, or with `Hints.start` as it was last found."""
    offset: float | None = None
    """The seconds by which it started after the first view, if the user knows."""
    is_rate_known: bool = True

    def flipped(self) -> Sighted:
        middle = float(self.people[0].principal_point()[0, 0])
        return replace(self, people=tuple(mirror_image(person, middle) for person in self.people))


@dataclass(frozen=True)
class Matched:
    solution: Solution
    """With the first view's rows and camera."""
    views: tuple[MatchedView, ...]
    """The first included."""
    notes: tuple[str, ...] = ()


class MismatchError(InputError):
    """A view does not show what the first does."""

    view = 0

    @classmethod
    def of(cls, view: int, message: str) -> MismatchError:
        error = cls(message)
        error.view = view
        return error

"""What a user knows about a pose or a clip, one statement at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from ..errors import InputError
from .landmarks import KNOWN_NAMES, MAX_COORDINATE, NAMES_IN_WORDS
from .limbs import SWAPPED
from .parts import PART_NAMES, PARTS
from .skeleton import Vector
from .vocabulary import JOINT_NAMES, SEGMENT_NAMES, both_sides

LIMB_NAMES = both_sides("arm", "leg")
SWAPPABLE = tuple(SWAPPED)
MAX_DEPTH, MAX_PLACE = 3.0, 1e5
"""In metres."""
MAX_BACK = 120.0
"""In degrees, over the whole spine."""


def _known(noun: str, name: str, names: Collection[str]) -> None:
    if name not in names:
        raise InputError(f"unknown {noun} {name!r:.40}; choose from {', '.join(names)}")


def _within(noun: str, values: Iterable[float] | None, limit: float) -> None:
    if not all(abs(value) <= limit for value in values or ()):
        raise InputError(f"{noun} runs from {-limit:,g} to {limit:,g}")


@dataclass(frozen=True)
class Edit:
    """Where two with the same `subject` share a frame, the later one counts."""

    frames: tuple[int, int] | None = field(default=None, kw_only=True)
    """The first and last, in the input's own numbers. None is throughout."""
    subject_fields: ClassVar[int] = 1
    """How many of its fields say what it is about."""

    def __post_init__(self) -> None:
        if self.frames and self.frames[0] > self.frames[1]:
            raise InputError(f"the frames run backwards, from {self.frames[0]} to {self.frames[1]}")
        self._check()

    def _check(self) -> None:
        raise NotImplementedError

    @property
    def subject(self) -> tuple[str, ...]:
        """Its kind, and the names of what it is about."""
        return type(self).__name__, *list(vars(self).values())[1 : 1 + self.subject_fields]


@dataclass(frozen=True)
class MarkerAt(Edit):
    marker: str
    at: tuple[float, float] | None
    """In pixels from the top left, y down. None hides it."""

    def _check(self) -> None:
        if self.marker not in KNOWN_NAMES:
            raise InputError(f"unknown marker {self.marker!r:.40}; choose from {NAMES_IN_WORDS}")
        _within("a coordinate", self.at, MAX_COORDINATE)

    def __str__(self) -> str:
        return f"{self.marker} {'placed' if self.at else 'hidden'}"


@dataclass(frozen=True)
class Swap(Edit):
    """The landmarks of these limbs have left and right exchanged."""

    limbs: str

    def _check(self) -> None:
        _known("limbs", self.limbs, SWAPPABLE)

    def __str__(self) -> str:
        return f"{'sides' if self.limbs == 'all' else self.limbs} swapped"


@dataclass(frozen=True)
class Flip(Edit):
    segment: str
    towards: bool
    """It points towards the camera, or else away."""

    def _check(self) -> None:
        _known("segment", self.segment, SEGMENT_NAMES)

    def __str__(self) -> str:
        return f"{self.segment} {'towards' if self.towards else 'away from'} the camera"


@dataclass(frozen=True)
class Lean(Edit):
    segment: str
    degrees: float
    """Out of the picture's plane, positive towards the camera."""

    def _check(self) -> None:
        _known("segment", self.segment, SEGMENT_NAMES)
        _within("a lean in degrees", [self.degrees], 90)

    def __str__(self) -> str:
        return f"{self.segment} leaning {self.degrees:.0f}°"


@dataclass(frozen=True)
class Depth(Edit):
    joint: str
    depth: float
    """In metres beyond the pelvis, along the camera's axis."""

    def _check(self) -> None:
        _known("joint", self.joint, JOINT_NAMES[1:])
        _within("a depth in metres", [self.depth], MAX_DEPTH)

    def __str__(self) -> str:
        return f"{self.joint} at a depth of {self.depth:.2f} m"


@dataclass(frozen=True)
class Straight(Edit):
    limb: str

    def _check(self) -> None:
        _known("limb", self.limb, LIMB_NAMES)

    def __str__(self) -> str:
        return f"{self.limb} straight"


@dataclass(frozen=True)
class Back(Edit):
    """The curve of the whole spine in degrees: arched backwards, and bent to the person's left."""

    arch: float
    bend: float = 0.0
    subject_fields = 0

    def _check(self) -> None:
        _within("the back's curve in degrees", [self.arch, self.bend], MAX_BACK)

    def __str__(self) -> str:
        return f"back arched {self.arch:.0f}° and bent {self.bend:.0f}°"


@dataclass(frozen=True)
class Touch(Edit):
    """`part` rests on the surface of `other`."""

    part: str
    other: str
    side: Vector | None = None
    """On which side of `other`, in its bone's axes. None leaves that to the picture."""
    along: float | None = None
    """How far along `other`, from 0 to 1."""
    subject_fields = 2

    def _check(self) -> None:
        for name in (self.part, self.other):
            _known("part", name, PART_NAMES)
        if PARTS[self.part].bone == PARTS[self.other].bone:
            raise InputError(f"{self.part} cannot touch {self.other}: they are on one bone")
        _within("a side", self.side, MAX_PLACE)
        if self.along is not None and not 0 <= self.along <= 1:
            raise InputError("how far along a part runs from 0 to 1")

    def __str__(self) -> str:
        return f"{self.part} on {self.other}"


@dataclass(frozen=True)
class OnFloor(Edit):
    part: str
    rests: bool = True
    """False lets go of a contact that the solver found."""

    def _check(self) -> None:
        _known("part", self.part, PART_NAMES)

    def __str__(self) -> str:
        return f"{self.part} {'on' if self.rests else 'off'} the floor"


@dataclass(frozen=True)
class Pin(Edit):
    part: str
    at: Vector | None = None
    """Where its middle is, in metres in the result's world. None keeps it still where it is."""
    normal: Vector | None = None
    """If given, `at` is on a surface that faces this way, and the part rests on that."""

    def _check(self) -> None:
        _known("part", self.part, PART_NAMES)
        _within("a place in metres", self.at, MAX_PLACE)
        _within("a normal", self.normal, MAX_PLACE)
        if self.normal and not (self.at and any(self.normal)):
            raise InputError("a surface needs a place, and a normal that is not zero")

    def __str__(self) -> str:
        return f"{self.part} pinned"


def described(edit: Edit) -> str:
    """With its frames."""
    if edit.frames is None:
        return str(edit)
    first, last = edit.frames
    return f"{edit} on frame {first}" if first == last else f"{edit} on frames {first} to {last}"

"""What people call the points of a body, and which landmark each name means."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache

from ...body.hand_skeleton import OF_HANDS
from ...body.landmarks import KNOWN_NAMES
from .hand_names import KNUCKLES, hand_columns

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_]+")
_FILLERS = {"pose", "landmark", "landmarks", "keypoint", "keypoints", "kp", "kpt", "joint", "body", "lm"}
_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
_ANIMAL_WORDS = {"paw", "forepaw", "hindpaw", "tail", "tailbase", "hoof", "snout", "withers", "beak", "wing", "hock"}

# The first spelling that a file has wins: with both "wrist" and "hand", the hand is something else.
_CENTRAL = {
    "head_top": ("headtop", "tophead", "topofhead", "crown", "vertex"),
    "head": ("head", "forehead"),
    "nose": ("nose", "nosetip"),
    "neck": ("neck", "upperneck", "headbottom"),
    "chest": ("chest",),
    "pelvis": ("pelvis", "pelv"),
    "shoulder_centre": ("shouldercentre", "shouldercenter", "midshoulder", "centershoulder", "thorax", "thrx"),
    "hip_centre": ("hipcentre", "hipcenter", "midhip", "mhip", "chip", "centerhip", "hip", "hips", "root"),
}
_SIDED = {
    "shoulder": ("shoulder", "sho", "shldr"),
    "elbow": ("elbow", "elb"),
    "wrist": ("wrist", "wri", "hand"),
    "hip": ("hip", "femoral", "femur", "trochanter"),
    "knee": ("knee", "kne"),
    "ankle": ("ankle", "ank", "foot"),
    "toe": ("toe", "ball"),
    "big_toe": ("bigtoe", "footindex", "toetip"),
    "small_toe": ("smalltoe", "littletoe"),
    "heel": ("heel",),
    "eye": ("eye",),
    "ear": ("ear",),
    **{knuckle: (knuckle,) for knuckle in KNUCKLES},
}
_SPELLINGS = _CENTRAL | {
    f"{side}_{part}": tuple(f"{side}_{spelling}" for spelling in spellings)
    for side in ("left", "right")
    for part, spellings in _SIDED.items()
}
_APPLE_SIDED = {"shoulder1": "shoulder", "forearm": "elbow", "upleg": "hip", "leg": "knee"}
_APPLE = {f"{side}_{bone}": f"{side}_{joint}" for side in ("left", "right") for bone, joint in _APPLE_SIDED.items()}
_APPLE |= {"head": "nose", "neck1": "shouldercentre"}
"""Apple Vision's and ARKit's raw names, which are those of the bones that start at the joints."""
_SWIFT = re.compile(r".*rawValue: *(\w+)\)*")
_NOT_BODY = re.compile(r"face|mouth|inner|outer|finger|thumb|hand.*(\d|root)|^(left_|right_)?$|^none$")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The lower-case words and numbers of a name in any style: `LBigToe`, `left big toe`, `L0_x`."""
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """One spelling for all styles of a name: `LBigToe`, `big_toe.L` and `leftbigtoe` all give `left_bigtoe`."""
    parts = [word for word in words(_SWIFT.sub(r"\1", name[:200])) if word not in _FILLERS]
    for place in (0, -1):
        if len(parts) > 1 and parts[place] in _SIDES:
            side = _SIDES[parts.pop(place)]
            return f"{side}_{''.join(parts)}"
    joined = "".join(parts)
    for prefix, side in _SIDES.items():
        if joined.startswith(prefix) and any(joined[len(prefix) :] in known for known in _SIDED.values()):
            return f"{side}_{joined[len(prefix) :]}"
    return joined


_OWN_NAMES = {plain(name) for name in KNOWN_NAMES}


def is_own_name(name: str) -> bool:
    """Whether this is a name of the vocabulary, style aside."""
    return plain(name) in _OWN_NAMES


def are_apples(names: tuple[str, ...]) -> bool:
    return len({plain(name) for name in names}.intersection(_APPLE) - {"head", "left_leg", "right_leg"}) > 2


def kinovea_name(drawing: str, point: str) -> str:
    """Kinovea names a track or marker and numbers its one point, or names the points of a whole figure."""
    return point if landmark_columns((point,)) or not (point == "0" or landmark_columns((drawing,))) else drawing


def unknown_names(names: tuple[str, ...], used: Collection[int]) -> list[str]:
    """The names of the points that are not used, but for those of the face and the fingers."""
    return [name for place, name in enumerate(names) if place not in used and not _NOT_BODY.search(plain(name))]


def landmark_columns(names: tuple[str, ...]) -> dict[str, int]:
    """For each landmark that these names cover, the place of its name."""
    places = {plain(name): place for place, name in enumerate(names)}
    if are_apples(names):
        places = {_APPLE.get(name, name): place for name, place in places.items()}
    elif {"head", "thorax", "spine"} <= places.keys():  # Human3.6M, whose head is the crown
        places.setdefault("headtop", places.pop("head"))
    found = {
        landmark: [places[spelling] for spelling in spellings if spelling in places]
        for landmark, spellings in _SPELLINGS.items()
    }
    own = {landmark: matches[0] for landmark, matches in found.items() if matches}
    hands = hand_columns(map(plain, names))
    has_knuckles = any(name.partition("_")[2] in KNUCKLES for name in own)
    return own | {name: place for name, place in hands.items() if name in OF_HANDS or not has_knuckles}


def animal_part(names: tuple[str, ...]) -> str | None:
    """The first name that no human body has."""
    return next((name for name in names if _ANIMAL_WORDS.intersection(words(name))), None)


def numbered_columns(names: tuple[str, ...]) -> dict[int, int]:
    """Where names are only numbers (`L0`, `landmark_11`), each number's place. Face and hand points are left out."""
    families: dict[tuple[str, ...], dict[int, int]] = {}
    for place, name in enumerate(names):
        *family, number = words(name.removesuffix(".0")) or ("",)
        if re.fullmatch("[0-9]{1,4}", number) and not {"face", "hand", "world", "lh", "rh"}.intersection(family):
            families.setdefault(tuple(family), {})[int(number)] = place
    return max(families.values(), key=len, default={})

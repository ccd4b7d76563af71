"""Bone names, whatever their case, prefix and spelling of the side."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

TWIST_WORDS = ("twist", "roll", "捩")
HEEL_WORDS = ("heel", "踵", "かかと")

_KINDS = {
    "upper_arm": ("upperarm", "uparm", "bicep", "biceps", "humerus"),
    "forearm": ("forearm", "lowerarm", "lowarm", "elbow", "radius"),
    "hand": ("hand", "wrist"),
    "thigh": ("thigh", "upperleg", "upleg", "femur"),
    "shin": ("shin", "calf", "lowerleg", "lowleg", "knee", "tibia"),
    "foot": ("foot", "ankle"),
    "digit": ("toe", "toes", "heel", "finger", "fingers", "thumb"),
}
_WORDS = re.compile(r"[左右]|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_左右]+")
_SIDES = {
    **dict.fromkeys(("l", "left", "lf", "lt", "左"), "left"),
    **dict.fromkeys(("r", "right", "rt", "rg", "右"), "right"),
}
_JOINED_SIDE = re.compile(
    r"(left|right)(.+)|(.+)(left|right)|([lr])(clavicle|humerus|radius|hand|femur|tibia|foot|toes)"
)


@lru_cache(maxsize=16384)
def parse(name: str) -> tuple[str, tuple[str, ...]]:
    """The side ("left", "right" or "") and the other words, in lower case and without any namespace."""
    side, words = "", []
    for word in _WORDS.findall(re.split(r"[:|]", unicodedata.normalize("NFKC", name))[-1]):
        word = word.lower()
        if word in _SIDES:
            side = _SIDES[word]
        elif joined := _JOINED_SIDE.fullmatch(word):
            side = _SIDES[joined[1] or joined[4] or joined[5]]
            words.append(joined[2] or joined[3] or joined[6])
        else:
            words.append(str(int(word)) if word.isdecimal() else word)
    return side, tuple(words)


def mentions(name: str, *parts: str) -> bool:
    """Whether the name holds any of these. Parts of up to three letters must be whole words."""
    words = parse(name)[1]
    return any(part in words if len(part) <= 3 and part.isascii() else part in "".join(words) for part in parts)


def named_kind(name: str) -> str:
    """The kind of limb bone that a name plainly is, such as "shin", or "digit"; "" if it says none, or several."""
    words = parse(name)[1]
    spelled = {*words, *map("".join, pairwise(words))}
    kinds = [kind for kind, known in _KINDS.items() if not spelled.isdisjoint(known)]
    return kinds[0] if len(kinds) == 1 else ""

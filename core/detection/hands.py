"""Finding hands: at a figure's wrists, or alone in a close-up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..body.skeleton import SIDES
from ..threads import mapped
from .detector import HAND_DETECTOR
from .hand_sighting import HandSighting, along_hand
from .regions import Region
from .search import SURE, tiles, whole_view
from .sighting import POINT_INDEX, Sighting

Pair = tuple[HandSighting | None, HandSighting | None]
"""The left hand and the right."""

NO_HANDS: Pair = (None, None)
PRESENT, _CLEAR = 0.6, 0.85
"""The presence from which a hand at a wrist is believed, and one that is alone."""
_SMALLEST, _LARGE = 20, 50
"""In pixels, a hand's length: under the first the network sees nothing, and from the second its palm can be sought."""
_HAND_LENGTH = 0.105
_ROUGH_SIZES, _OWN_SIZES, _FROM_WRIST = (0.22, 0.45), (0.06, 0.4), 0.1
"""In heights of the figure: the square that a hand is sought in, its own square, and its wrist from the body's."""
_ASTRAY, _TOO_LARGE = 0.03, 0.21
"""Likewise: how far off the body's wrist is plainly wrong, and the square of a hand that cannot be this figure's."""
_SAME_HAND = 0.6
_LOOKS = ((1, 0), (1.15, 15), (1.15, -15), (0.95, -15), (0.95, 15), (1.3, 0), (1.3, 0))
"""Scale, and turn in degrees. Every other look is mirrored."""
_STILL_LOOKS = 3
_PALM_SCORE = 0.3
_FILLS = 0.28
"""The share of a picture's short side from which a hand's square makes it a close-up."""
_SURE_FACE, _SURE_BODY = 0.85, 0.8
"""A body that the network has drawn on a hand has neither so sharp a nose nor such a quality."""


def _settled(picture: np.ndarray, region: Region) -> HandSighting:
    hand = HAND_DETECTOR.measure_hand(picture, region)
    return HAND_DETECTOR.measure_hand(picture, hand.region) if hand.presence > 0.1 else hand


def _studied(picture: np.ndarray, hand: HandSighting, count: int) -> HandSighting:
    """The mean of this and further looks, in which a clear one counts most."""
    own = hand.region
    regions = [
        replace(own, size=own.size * scale, angle=own.angle + np.radians(turn), mirrored=not look % 2)
        for look, (scale, turn) in enumerate(_LOOKS[:count])
    ]
    looks = [hand, *mapped(partial(HAND_DETECTOR.measure_hand, picture), regions)]

    def mean(values: list[np.ndarray] | list[float]) -> np.ndarray:
        return np.asarray(np.average(values, 0, [look.presence**4 + 1e-12 for look in looks]))

    points = mean([look.points for look in looks])
    return HandSighting(
        points,
        mean([look.depths for look in looks]),
        float(np.median([look.presence for look in looks])),
        float(mean([look.rightness for look in looks])),
        np.sqrt(mean([((look.points - points) ** 2).sum(1) for look in looks])),
    )


def _at_wrist(picture: np.ndarray, figure: Sighting, side: str, is_still: bool) -> HandSighting | None:
    wrist, index, pinky = (figure.points[POINT_INDEX[f"{side}_{part}"]] for part in ("wrist", "index", "pinky"))
    knuckles, height = (2 * index + pinky) / 3, figure.height
    if _HAND_LENGTH * height < _SMALLEST or not ((knuckles > 0) & (knuckles < picture.shape[1::-1])).all():
        return None

    def is_own(hand: HandSighting) -> bool:
        is_near = np.linalg.norm(hand.points[0] - wrist) < _FROM_WRIST * height
        return bool(hand.presence >= PRESENT and is_near and _OWN_SIZES[0] < hand.region.size / height < _OWN_SIZES[1])

    size = float(np.clip(5.4 * np.linalg.norm(knuckles - wrist) / height, *_ROUGH_SIZES)) * height
    rough = along_hand(wrist, knuckles, knuckles, size, 0.1)
    region = HAND_DETECTOR.frame_hand(picture, rough)
    hand = _settled(picture, region) if is_still else HAND_DETECTOR.measure_hand(picture, region)
    if is_still and not is_own(hand) and _HAND_LENGTH * height > _LARGE:
        palms = HAND_DETECTOR.propose_hands(picture, Region(knuckles, 1.5 * size), _PALM_SCORE, False)
        hand = next(filter(is_own, (_settled(picture, palm) for palm in palms[:2])), hand)
    if is_still and is_own(hand):
        hand = _studied(picture, hand, _STILL_LOOKS)
    return hand if is_own(hand) else None


def hands_of(picture: np.ndarray, figure: Sighting | None, is_still: bool) -> Pair:
    """A still gets several looks at each hand."""
    if figure is None:
        return NO_HANDS
    left, right = (_at_wrist(picture, figure, side, is_still) for side in SIDES)
    if left and right and left.apart_from(right) < _SAME_HAND:
        return (None, right) if left.rightness + right.rightness > 1 else (left, None)
    wrists = figure.points[[POINT_INDEX[f"{side}_wrist"] for side in SIDES]]
    if np.linalg.norm(wrists[0] - wrists[1]) < _FROM_WRIST * figure.height:
        # Where the wrists are together, only the hands themselves can say whose they are.
        for_left, for_right = (hand.rightness - 0.5 if hand else 0 for hand in (left, right))
        if for_left - for_right > 0.3:
            return right, left
    return left, right


def _palm_views(picture: np.ndarray, is_thorough: bool) -> Iterator[tuple[Region, bool]]:
    whole = whole_view(picture)
    yield from ((whole, False), (whole, True), (replace(whole, size=0.65 * whole.size), True))
    if is_thorough:
        yield from ((replace(whole, size=1.6 * whole.size), recoloured) for recoloured in (False, True))
        yield from ((replace(whole, angle=quarters * np.pi / 2), True) for quarters in (1, 2, 3))
        yield from ((tile, recoloured) for recoloured in (True, False) for tile in tiles(picture, 0.55))


def _candidates(picture: np.ndarray, is_thorough: bool) -> Iterator[list[Region]]:
    for view, recoloured in _palm_views(picture, is_thorough):
        yield HAND_DETECTOR.propose_hands(picture, view, _PALM_SCORE, recoloured)[:3]
    if is_thorough:  # a hand that shows no palm may still be what the picture is of
        middle, side = whole_view(picture).centre, min(picture.shape[:2])
        yield from ([Region(middle, share * side, turn * np.pi / 2) for turn in range(4)] for share in (0.7, 1.1))


def large_hands(picture: np.ndarray, is_thorough: bool) -> list[HandSighting]:
    """The clear hands that fill much of a picture, from the first view that shows any."""
    least = _FILLS * min(picture.shape[:2])
    for regions in _candidates(picture, is_thorough):
        hands = [_settled(picture, region) for region in regions if region.size > 0.7 * least]
        hands = [hand for hand in hands if hand.presence >= _CLEAR and hand.region.size > least]
        hands = [_studied(picture, hand, len(_LOOKS)) for hand in sorted(hands, key=lambda hand: -hand.presence)[:2]]
        if hands := [hand for hand in hands if hand.presence >= _CLEAR]:
            return hands
    return []


def instead_of(figure: Sighting | None, picture: np.ndarray, is_thorough: bool = True) -> list[HandSighting]:
    """The hands that a picture is of, if it has no figure or one that the network has drawn on a hand."""
    if figure is None:
        return large_hands(picture, is_thorough)
    if figure.sharpness[POINT_INDEX["nose"]] >= _SURE_FACE or figure.quality >= _SURE_BODY:
        return []
    hands = [hand for hand in large_hands(picture, False) if hand.region.size > _TOO_LARGE * figure.height]
    is_drawn_on_one = any(figure.distance_to(hand.region.centre) < hand.region.size / 2 for hand in hands)
    return hands if is_drawn_on_one or figure.quality < SURE else []


def with_wrists_at(hands: Pair, figure: Sighting) -> Sighting:
    """A wrist that the body's network has misplaced goes to its hand, if that is clear."""
    points = figure.points.copy()
    for side, hand in zip(SIDES, hands, strict=True):
        own = [POINT_INDEX[f"{side}_{part}"] for part in ("wrist", "thumb", "index", "pinky")]
        if (
            hand
            and hand.presence >= _CLEAR
            and np.linalg.norm(hand.points[0] - points[own[0]]) > _ASTRAY * figure.height
        ):
            points[own] = hand.points[[0, 3, 6, 18]]
    return replace(figure, points=points)


def by_side(hands: Sequence[HandSighting]) -> Pair:
    """Each on the side that it looks like; of two that look alike, or are one, the first."""
    pair: list[HandSighting | None] = [None, None]
    for hand in hands:
        if not any(other and other.apart_from(hand) < _SAME_HAND for other in pair):
            pair[hand.rightness > 0.5] = pair[hand.rightness > 0.5] or hand
    return pair[0], pair[1]


def followed_hand(picture: np.ndarray, last: HandSighting | None) -> HandSighting | None:
    """The hand of a filmed close-up: where the last frame left it, or else wherever one is."""
    if last and (hand := HAND_DETECTOR.measure_hand(picture, last.region)).presence >= PRESENT:
        return hand
    return next(iter(large_hands(picture, is_thorough=False)), None)

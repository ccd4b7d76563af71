"""The flags of `lift`, `key` and `batch`. Nothing heavy is imported, so that `--help` answers at once."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable
from pathlib import Path

from ..core.limits import FRAME_RATES, HEIGHTS, MAX_SMOOTHING
from ..core.methods.registry import DEFAULT_METHOD, METHODS
from .view_options import add_view_options

LIFT_FORMATS = ("csv", "bvh", "png")
KEY_FORMATS = ("blend", "glb", "fbx")
_EXAMPLES = {"fps": "N", "image_size": "WxH", "offset": "SECONDS"}


def as_flag(name: str, value: str) -> str:
    """How the command line words a setting that a message names."""
    return f"--{name.replace('_', '-')} {value or _EXAMPLES.get(name, '')}".strip()


def between(low: float, high: float, kind: type[float] | type[int] = float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            noun = "a whole number" if kind is int else "a number"
            raise argparse.ArgumentTypeError(f"expected {noun} from {low:,} to {high:,}, got {text!r}")
        return value

    return parse


def _pair(pattern: str, example: str) -> Callable[[str], tuple[int, int]]:
    def parse(text: str) -> tuple[int, int]:
        if not (match := re.fullmatch(pattern, text.strip())):
            raise argparse.ArgumentTypeError(f"expected something like {example}, got {text!r}")
        return int(match[1]), int(match[2])

    return parse


def _person(text: str) -> int | str:
    if text.lower() != "all" and not re.fullmatch("0*[1-9][0-9]{0,5}", text):
        raise argparse.ArgumentTypeError(f"expected `all` or a number from 1, the main person, got {text!r}")
    return "all" if text.lower() == "all" else int(text)


def add_lift_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    add("--stills", action="store_true", default=None, help="the rows are unrelated pictures, not a sequence")
    add("--fps", type=between(*FRAME_RATES), metavar="N", help="the source's frame rate (default: its own, or 30)")
    size = _pair(r"(\d{1,7})\s*[xX×]\s*(\d{1,7})", "1920x1080")
    add("--image-size", type=size, metavar="WxH", help="the picture's size in pixels")
    add("--layout", metavar="NAME", help="the order of the points: a name from `pose-lift layouts`, or a JSON file")
    add("--person", type=_person, default=1, metavar="N", help="who to lift: 1 is the main person; or `all`")
    add("--sides", choices=("person", "picture"), default="person", help="whose left and right the file means")
    add("--axes", choices=("y-down", "y-up", "yx"), help="y points down or up, or comes before x (default: judged)")
    add("--min-confidence", type=between(0, 1), metavar="C", help="hide points below this (default: 0.1 for detectors)")

    add_view_options(parser, between, size)

    add = parser.add_argument_group("solving").add_argument
    add("--method", choices=METHODS, default=DEFAULT_METHOD, help="default: %(default)s")
    add("--library", type=Path, metavar="FILE", help="your own poses, from `pose-lift library build`")
    add("--edits", dest="edits_file", type=Path, metavar="FILE", help="corrections, as the panel saves them")
    add("--atoms", type=int, metavar="N", help="the dictionary's size for sparse and jsl3d")
    add("--focal", type=between(1, 10_000_000), metavar="PIXELS", help="the focal length (default: estimated)")
    add("--lens", type=between(1, 10_000), metavar="MM", help="the same as a full-frame equivalent")
    add("--fidelity", type=between(0, 1), metavar="F", help="0 is the most natural pose, 1 the closest (default: 0.5)")
    add("--smoothing", type=between(0, MAX_SMOOTHING), metavar="S", help="0 is none, and more is smoother (default: 1)")
    add(
        "--horizon",
        type=between(-360, 360),
        metavar="DEGREES",
        help="its clockwise turn in the picture (default: level)",
    )
    add("--height", type=between(*HEIGHTS), metavar="METRES", help="the person's height (default: an average adult's)")
    add("--no-fingers", dest="fingers", action="store_false", help="leave fingers out, and do not detect them")
    add("--in-place", action="store_true", help="recover no path over the ground")
    for direction, words in (("towards", "towards"), ("away", "away from")):
        note = f"this segment, such as left_forearm, points {words} the camera"
        add(f"--{direction}", action="append", default=[], metavar="SEGMENT", help=note)


def add_rig_options(add: Callable[..., object]) -> None:
    add("--armature", metavar="NAME", help="which armature, if the file has several")
    add("--bone-map", type=Path, metavar="FILE", help="which bone is which, from `pose-lift rig` (default: found)")


def add_key_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("keying").add_argument
    add("--rig", type=Path, metavar="FILE", help="the character (default: the built-in mannequin)")
    add_rig_options(add)
    add("--root-motion", metavar="WHAT", help="what carries the travel: hips (default), root, object or in_place")
    add("--loop", action="store_true", default=None, help="key only the best cycle in the range, closed to repeat")
    add("--keep-view", action="store_true", default=None, help="do not turn a new clip to the rig's forward")
    add("--allow-misses", action="store_true", default=None, help="key a rig even where it cannot take the pose")
    add("--mirror", action="store_true", default=None, help="exchange left and right")
    add(
        "--no-pin-feet",
        dest="pin_feet",
        action="store_false",
        default=None,
        help="do not meet contacts again on the rig",
    )
    add("--start-frame", type=int, metavar="N", help="the frame of the first key (default: 1)")
    span = _pair(r"(-?\d{1,15}):(-?\d{1,15})", "10:250")
    add("--range", dest="frame_range", type=span, metavar="A:B", help="key only these frames of the source")
    add("--scene-fps", type=float, metavar="N", help="the scene's frame rate (default: the source's, in a new scene)")
    add("--step", type=int, metavar="N", help="key every Nth frame")
    add("--tolerance", type=float, metavar="DEGREES", help="use the fewest keys that stay this near to every frame")
    add("--destination", metavar="WHERE", help="a new action (default), nla, overwrite, or assets for stills")
    add("--name", help="of the action and the clip (default: the output's name)")

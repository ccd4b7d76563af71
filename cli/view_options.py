"""The flags for further views. Those that describe a view hold for the `--view` before them."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..core.limits import FRAME_RATES


class _View(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, *_: Any) -> None:
        args.views = [*args.views, {"source": value}]


class _OfView(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, *_: Any) -> None:
        if not args.views or self.const in args.views[-1]:
            parser.error(f"give each {self.option_strings[0]} after the --view that it is for")
        args.views[-1][self.const] = value


def add_view_options(parser: argparse.ArgumentParser, number: Callable[..., Any], size: Callable[[str], Any]) -> None:
    """`number(low, high, kind)` makes a parser for a number, and `size` is one for a picture's size."""
    add = parser.add_argument_group("several views").add_argument
    note = "another picture, video or landmark file of the same pose or take; give it once for each"
    add("--view", dest="views", action=_View, type=Path, default=[], metavar="INPUT", help=note)
    for flag, field, kind, metavar, note in (
        ("--offset", "offset", number(-1_000_000, 1_000_000), "SECONDS", "how long after INPUT it started"),
        ("--view-fps", "fps", number(*FRAME_RATES), "N", "its frame rate"),
        ("--view-size", "image_size", size, "WxH", "its picture's size"),
        ("--view-person", "person", number(1, 999_999, int), "N", "who in it is the person"),
    ):
        text = f"for the --view before: {note} (default: found)"
        add(flag, dest="views", action=_OfView, const=field, type=kind, default=[], metavar=metavar, help=text)
    add("--calibration", type=Path, metavar="FILE", help="the cameras, as the TOML of Pose2Sim, Anipose or FreeMoCap")

"""The `pose-lift` command."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..core.errors import InputError
from . import commands, detect
from .messages import one_line, version
from .options import KEY_FORMATS, LIFT_FORMATS, add_key_options, add_lift_options, add_rig_options, between

BAD_INPUT, INTERRUPTED = 2, 130
_INPUT = "a landmark file, a folder with a file for each frame, a picture or a video"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(f"pose-lift {version()}")
        parser.exit()


def _words(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",")]
    if len({word.casefold() for word in words}) < max(len(words), 2) or not all(words):
        raise argparse.ArgumentTypeError(f"expected two or more different words, such as front,side, got {text!r}")
    return words


def _add_batch_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="files, and folders to search")
    add("--output-dir", type=Path, required=True, metavar="DIR", help="gets a tree that mirrors the input's")
    add("--format", choices=(*LIFT_FORMATS, *KEY_FORMATS), type=str.lower, required=True)
    takes = parser.add_mutually_exclusive_group().add_argument
    note = "inputs whose paths differ only in these words, such as front,side, are views of one take"
    takes("--views", dest="cameras", type=_words, default=[], metavar="WORD,WORD", help=note)
    takes("--views-by-folder", action="store_true", help="the inputs in each folder are views of one take")
    add("--jobs", type=between(1, 1024, int), metavar="N", help="files at a time (default: one for each core)")
    add("--timeout", type=between(0.01, 1_000_000), default=600, metavar="SECONDS", help="for each file (default: 600)")
    add("--force", action="store_true", help="make outputs again even if nothing has changed")
    add("--report", type=Path, metavar="FILE", help="the JSON report (default: DIR/pose-lift-report.json)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers see the same paths")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="pose-lift", description="Turn 2D landmarks into a posed 3D character.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    top = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, action: Callable[[argparse.Namespace], int], under: Any = top) -> Any:
        added = under.add_parser(name, help=about, description=f"{about}.")
        added.set_defaults(action=action)
        return added

    for name, about, formats in (
        ("lift", "Write 3D joints, a BVH clip or a preview", LIFT_FORMATS),
        ("key", "Key a character, and write it as a Blender, glTF or FBX file", KEY_FORMATS),
    ):
        single = command(name, about, commands.lift_or_key)
        single.set_defaults(formats=formats)
        single.add_argument("input", type=Path, metavar="INPUT", help=_INPUT)
        single.add_argument("-o", "--output", type=Path, required=True, metavar=f"OUT.{{{','.join(formats)}}}")
        add_lift_options(single)
        if name == "key":
            add_key_options(single)
        else:
            single.add_argument("--picture", type=Path, help="a picture, folder or video to draw the preview over")

    many = command("batch", "Do the same for many inputs, on all cores or on a cluster", commands.batch)
    _add_batch_options(many)
    add_lift_options(many)
    add_key_options(many)

    detect.add_arguments(command("detect", "Find landmarks in pictures or a video", detect.run))
    detect.add_model_arguments(command("get-models", "Download the detector's models", detect.run_models))

    library = top.add_parser("library", help="Make a pose library").add_subparsers(required=True, metavar="COMMAND")
    build = command("build", "Make a pose library from motion capture", commands.build_library, library)
    build.add_argument("folder", type=Path, metavar="MOCAP_FOLDER", help="BVH (plain or gzipped) and ASF/AMC")
    build.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    build.add_argument("--budget", type=int, metavar="N", help="the most poses to keep, mirror images included")

    rig = command("rig", "Show which bone of a character is which, and save that to edit", commands.show_rig)
    rig.add_argument("rig", type=Path, metavar="FILE")
    rig.add_argument("-o", "--output", type=Path, metavar="MAP.json")
    add_rig_options(rig.add_argument)
    command("layouts", "List the joint layouts", commands.list_layouts)
    return parser


def _write_any_text() -> None:
    """On Windows a pipe takes the local code page, and elsewhere a file's name need not be text at all."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_default = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if is_default else None, errors="backslashreplace")


def run(argv: Sequence[str] | None = None, in_blender: bool = False) -> int:
    """Run a command and return its status. In Blender, `key` with no `--rig` uses the open file's armature."""
    _write_any_text()
    try:
        args = _parser().parse_args(argv, argparse.Namespace(in_blender=in_blender))
        return args.action(args)
    except SystemExit as done:  # --help and --version
        return int(done.code or 0)
    except BrokenPipeError:  # as after `| head`
        return 0
    except (InputError, OSError, MemoryError) as error:
        print(f"pose-lift: {one_line(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("pose-lift: interrupted", file=sys.stderr)
        return INTERRUPTED


def main(argv: Sequence[str] | None = None) -> int:
    """The console script."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, as after Ctrl-C
    had_bpy = "bpy" in sys.modules
    status = run(argv)
    if "bpy" in sys.modules and not had_bpy:
        from ..pose_lift_addon.export.runtime import leave

        leave(status)
    return status


if __name__ == "__main__":
    sys.exit(main())

"""Refits every shipped model: python -m pose_lift.training MOCAP_FOLDER."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..core.errors import InputError
from ..core.library.corpus import read_corpus
from ..core.storage import PRESETS
from . import pose_mixture, sparse_models

MODELS = ("mixture", "sparse", "networks")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pose_lift.training", description=__doc__)
    parser.add_argument("mocap", type=Path, help="a folder of BVH or ASF/AMC clips")
    parser.add_argument("-o", "--output", type=Path, default=PRESETS / "models", help="default: the shipped models")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--minutes", type=float, default=60, help="for each of the two networks")
    args = parser.parse_args()
    try:
        clips = read_corpus(args.mocap).clips
        if "mixture" in args.only:
            pose_mixture.fit(clips, args.output)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    if "sparse" in args.only:
        sparse_models.fit(clips, args.output)
    if "networks" in args.only:
        from . import network

        network.fit([(clip.motion, clip.fps) for clip in clips], args.output, args.minutes)


if __name__ == "__main__":
    main()

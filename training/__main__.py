"""Refits the shipped models: python -m pose_lift.training MOCAP_FOLDER."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..core.errors import InputError
from ..core.library.corpus import read_corpus
from ..core.storage import PRESETS
from . import pose_mixture, sparse_models

MODELS = ("mixture", "sparse", "stills", "sequences", "hands")


def _fit_networks(args: argparse.Namespace) -> None:
    from .bodies import PosePool
    from .network import SEQUENCES, STILLS, Trainer, train
    from .proportions import read_people
    from .sources import read_sources

    people, network = read_people(args.mocap / "bodies"), None
    pool = PosePool(read_sources(args.mocap, people), people)
    for recipe, steps in zip((STILLS, SEQUENCES), args.steps, strict=True):
        if recipe.name in args.only:
            trainer = Trainer(recipe, args.start / f"{recipe.name}.npz" if args.start else network)
            network = train(pool, trainer, steps, args.output, args.checkpoints)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pose_lift.training", description=__doc__)
    add = parser.add_argument
    add("mocap", type=Path, help="has cmu, more, bodies and hands; or any motion capture, for the papers' models")
    add("-o", "--output", type=Path, default=PRESETS / "models", help="default: the shipped models")
    add("--only", nargs="+", choices=MODELS, default=MODELS)
    add("--start", type=Path, metavar="FOLDER", help="go on from the networks in this folder")
    add("--steps", type=int, nargs=2, default=(10_000, 10_000), metavar=("STILLS", "SEQUENCES"))
    add("--hand-steps", type=int, default=6_200, metavar="N")
    add("--checkpoints", type=Path, default=Path("build/checkpoints"), help="a run resumes from these")
    args = parser.parse_args()
    try:
        if papers := [
            model for name, model in (("mixture", pose_mixture), ("sparse", sparse_models)) if name in args.only
        ]:
            clips = read_corpus(args.mocap / "cmu" if (args.mocap / "cmu").is_dir() else args.mocap).clips
            for model in papers:
                model.fit(clips, args.output)
        if {"stills", "sequences"} & set(args.only):
            _fit_networks(args)
        if "hands" in args.only:
            from . import hand_network

            hand_network.fit(args.mocap, args.output, args.hand_steps, args.start)
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()

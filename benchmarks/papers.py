"""Rerun the experiments of both papers, and write their tables and plots.

python -m pose_lift.benchmarks.papers [--library FILE] [--output FOLDER]
python -m pose_lift.benchmarks.papers --train mine.npz --test others.npz --unit mm --up z --output FOLDER
"""

from __future__ import annotations

import argparse
import csv
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.errors import InputError
from ..core.library.corpus import read_clip, read_corpus
from ..core.library.dictionary import learn_dictionary
from ..core.library.from_joints import fit_joints
from ..core.library.poses import Library, build_library, load_library
from ..core.library.prior import DEFAULT_ATOMS, MAX_ATOMS, Prior
from ..core.storage import atomic_path
from .data import data_path
from .papers_jsl3d import Jsl3dExperiments
from .papers_protocol import TO_Z_UP, UNITS, Poses, photograph, read_poses
from .papers_retrieval import RetrievalExperiments
from .report import ResultTable, draw

_MAX_FITTED = 100_000
_CATEGORIES = {
    "walk": r"^walk",
    "run": r"^run",
    "jump": r"^(forward )?jump",
    "climb": r"climb",
    "box": r"boxing|punch",
    "dance": r"danc",
    "sit": r"\bsit",
    "basketball": r"basketball",
}
_PREFACE = """# The papers' experiments

Written by `python -m pose_lift.benchmarks.papers`. {source}
Times are CPU time on one thread; published times are from the authors' machines.
recon-err is the worst aligned joint over the backbone's length, and recon-rate the percentage of poses under 0.3.
Errors in millimetres are means over the 14 given joints after a similarity alignment."""


def library_of_joints(poses: Poses) -> Library:
    """Joint positions, through the kinematic fit."""
    return build_library([fit_joints(poses.names, poses.joints[:: 1 + len(poses) // _MAX_FITTED])[0]])


def _library_of_folder(folder: Path) -> Library:
    return build_library(clip.motion for clip in read_corpus(folder).clips)


def _seen_actors(corpus: Path, atoms: int, count: int) -> Iterator[ResultTable]:
    """The JSL3D paper's own protocol: of six clips of each kind, three teach the dictionary and three are tested."""
    with (corpus / "index.tsv").open(encoding="utf-8") as file:
        index = list(csv.DictReader(file, delimiter="\t"))
    random, training, tests = np.random.default_rng(0), [], []
    for action, pattern in _CATEGORIES.items():
        trials = [row["trial"] for row in index if re.search(pattern, row["description"], re.IGNORECASE)]
        motions = [read_clip(corpus / f"{trial}.bvh.gz").motion for trial in random.permutation(trials)[:6]]
        training += motions[::2]
        tests += [Poses(motion.joints(), np.full(len(motion), action)) for motion in motions[1::2]]
    test = Poses.concatenate(tests)
    experiments = Jsl3dExperiments(test, learn_dictionary(build_library(training), atoms), count)
    note = "A level camera, and three training and three test clips of each action from the corpus, whoever acts. "
    yield experiments.by_action("By action, the paper's protocol", photograph(test.sample(count), elevation=0), note)


def _shown(tables: Iterable[ResultTable]) -> list[ResultTable]:
    kept = []
    for table in tables:
        print(table.markdown(), end="\n\n", flush=True)
        kept.append(table)
    return kept


def run(args: argparse.Namespace) -> None:
    is_own = bool(args.train or args.test)
    output = args.output or (None if is_own else Path(__file__).resolve().parent.parent / "docs")
    if output is None:
        raise InputError("give --output, the folder for the results on your own joints")
    test = read_poses(args.test, args.unit, args.up) if args.test else read_poses(data_path("bench", "dev.npz"))
    prior = Prior(atoms=args.atoms)
    if args.train:
        library = library_of_joints(read_poses(args.train, args.unit, args.up))
    else:
        library = load_library(args.library) if args.library else _library_of_folder(data_path("mocap", "cmu"))
    dictionary = learn_dictionary(library, args.atoms) if args.train else prior.dictionary()
    others, extra = {"the shipped default": prior.poses()}, iter(list[ResultTable]())
    if not is_own:
        others["six ACCAD clips"] = _library_of_folder(data_path("mocap", "originals", "accad"))
        extra = _seen_actors(data_path("mocap", "cmu"), args.atoms, args.count)
    experiments = {
        ("Retrieval (Yasin and Krüger 2021)", "retrieval"): RetrievalExperiments(
            test, library, others, args.count
        ).tables(),
        ("JSL3D (Jiang et al. 2022)", "jsl3d"): chain(Jsl3dExperiments(test, dictionary, args.count).tables(), extra),
    }
    test_name = args.test.name if args.test else "dev.npz"
    source = f"The test poses are from `{test_name}`; the library has {len(library):,} poses."
    page = [_PREFACE.format(source=source)]
    for (heading, name), pending in experiments.items():
        tables = _shown(pending)
        draw(tables, output / "images" / f"papers-{name}.png")
        page += [f"## {heading}", f"![Plots of the tables below](images/papers-{name}.png)"]
        page += [table.markdown() for table in tables]
    with atomic_path(output / "papers-results.md") as scratch:
        scratch.write_text("\n\n".join(page) + "\n", encoding="utf-8")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--library", type=Path, help="a built library, in place of building the corpus's")
    source.add_argument("--train", type=Path, help="your own joints (.npz), as the library and for the dictionary")
    parser.add_argument("--test", type=Path, help="your own joints (.npz), as the test set")
    parser.add_argument("--unit", choices=UNITS, default="m", help="of your joints")
    parser.add_argument("--up", choices=TO_Z_UP, default="y", help="the vertical axis of your joints")
    parser.add_argument("--atoms", type=int, default=DEFAULT_ATOMS, help=f"the dictionary's size, up to {MAX_ATOMS}")
    parser.add_argument("--count", type=int, default=2400, help="test poses in the main tables")
    parser.add_argument("--output", type=Path, help="the folder to write to; docs/ for the shared data")
    try:
        with threadpool_limits(1):
            run(parser.parse_args(argv))
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

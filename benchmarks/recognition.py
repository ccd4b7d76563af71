"""How often a file's layout and its picture's shape are found from the body alone, on real people's points."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..core.body.landmarks import Landmarks
from ..core.errors import InputError
from ..core.io.landmarks.layouts import layout_path, read_layout
from ..core.reading import ReadOptions, read_people
from .data import data_path

_CAMERAS = [f"openpose/pose2sim_balancing_4cam/cam0{number}_json" for number in (1, 2, 3, 4)]
_LABELLED = ["coco_wholebody/test_halpe.json", "alphapose/halpe136_images.json"]
_FILMS = ["openpose/seq_tall_man", "alphapose/halpe26_video.json", *_CAMERAS]
_SOURCES = {
    "coco17": [*_LABELLED, *_FILMS, "../photos/humanart/test_humanart.json"],
    "posetrack17": ["coco/posetrack18_012834_mpii_test.json", *_CAMERAS],
    **{name: [*_LABELLED, *_FILMS[1:]] for name in ("h36m17", "body25b", "lsp14", "crowdpose14", "aic14")},
    "body25": ["openpose/seq_tall_man", "openpose/im1010_openpose.json", *_LABELLED],
}
_SHAPES = ((9, 16), (3, 4), (1, 1), (4, 3), (16, 9))


def _people(folder: Path, names: list[str], films: bool) -> Iterator[Landmarks]:
    """Whole clips, or single figures of at least ten landmarks."""
    for name in names:
        reading = read_people(folder / name)
        for number in range(1, reading.count + 1):
            person = reading.person(number).landmarks
            rows = np.flatnonzero((person.weights > 0).sum(1) >= 10)
            if films and person.is_sequence:
                yield person
            elif not films:
                yield from (person[row] for row in rows[:: len(rows) // 3 + 1 if person.is_sequence else 1])


def _as_array(person: Landmarks, layout_name: str) -> np.ndarray:
    layout = read_layout(layout_path(layout_name))
    named = person.named(tuple(layout.columns))
    array = np.zeros((len(person), len(layout), 3))
    array[:, list(layout.columns.values())] = np.dstack([named.points, named.weights])
    return array


def _layout_outcome(path: Path, person: Landmarks, layout: str) -> str:
    np.save(path, _as_array(person, layout))
    try:
        found = read_people(path).person().landmarks
    except InputError:
        return "asked"
    truth = read_people(path, ReadOptions(layout=layout)).person().landmarks
    return "right" if np.array_equal(found.named(truth.names).points, truth.points) else "wrong"


def _shape_error(path: Path, person: Landmarks, shape: tuple[int, int]) -> float:
    """The logarithm of the estimated aspect over the true one, for the figure framed in a picture of this shape."""
    array = _as_array(person, "coco17")
    seen = array[array[..., 2] > 0, :2]
    size = 1.2 * np.max(np.ptp(seen, axis=0) / shape) * np.array(shape)
    array[..., :2] = (array[..., :2] - (seen.min(0) + seen.max(0)) / 2) / size + 0.5
    np.save(path, array)
    width, height = read_people(path, ReadOptions(layout="coco17")).person().landmarks.image_size or (1, 1)
    return abs(float(np.log(width / height * shape[1] / shape[0])))


def main() -> None:
    folder = data_path("samples", "landmarks")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "points.npy")
        print("| Layout | Single figures: right, asked, wrong | Clips: right, asked, wrong |\n|---|---|---|")
        for layout, names in _SOURCES.items():
            tallies = [
                Counter(_layout_outcome(path, person, layout) for person in _people(folder, names, films))
                for films in (False, True)
            ]
            print(f"| {layout} |", *(f"{each['right']}, {each['asked']}, {each['wrong']} |" for each in tallies))
        print("\n| Picture's shape | Cases | Within 15% | Within 40% | Mean error |\n|---|---|---|---|---|")
        for title, films in (("Single figures", False), ("Clips", True)):
            people = _people(folder, _SOURCES["coco17"], films)
            errors = np.exp([_shape_error(path, person, shape) for person in people for shape in _SHAPES])
            shares = (f"{share:.0%} |" for share in ((errors < 1.15).mean(), (errors < 1.4).mean(), errors.mean() - 1))
            print(f"| {title} | {len(errors)} |", *shares)


if __name__ == "__main__":
    main()

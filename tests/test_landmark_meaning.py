"""Numbers that could be taken in more than one way: axes, units, scores, names and sides."""

from dataclasses import replace

import numpy as np
import pytest
from landmark_files import COCO, COCO18, LIMBS, SIZE, SOURCES, flat, npy, numbered, openpose, points, table, write
from poses import photograph, stepping, walking

from pose_lift import api
from pose_lift.core.body.skeleton import mirrored_name
from pose_lift.core.errors import InputError
from pose_lift.core.reading import ReadOptions, read_people
from pose_lift.core.sequence.sides import with_sides_mended

WALK = photograph(walking(60), tuple(COCO), azimuth=70, fps=30)[0]
WRITTEN = {"y-down": lambda xy: xy, "y-up": lambda xy: xy * (1, -1) + (0, 1), "yx": lambda xy: xy[..., ::-1]}


def read(path, **options):
    reading = read_people(path, ReadOptions(**options))
    return reading.person().landmarks.named(tuple(COCO)), " ".join(reading.notes)


def push_ups(facing):
    """(60, 17, 2) pixels from the side, with hands and feet on the floor."""
    height = 130 + 70 * np.cos(np.arange(60) / 6)[:, None]
    line = {"nose": 1.12, "eye": 1.14, "ear": 1.1, "shoulder": 1, "elbow": 0.9, "hip": 0.62, "knee": 0.3, "ankle": 0}
    along = np.array([line.get(name.split("_")[-1], 0.95) for name in COCO])
    raised = np.array([{"wrist": 0, "elbow": 0.5}.get(name.split("_")[-1], 1) for name in COCO])
    figure = np.dstack([np.tile(960 + facing * 550 * (along - 0.5), (60, 1)), 800 - height * along * raised])
    return figure + 5 * (np.arange(17) % 2)[:, None]


@pytest.mark.parametrize("axes", WRITTEN)
@pytest.mark.parametrize("scale", [SIZE, None])
def test_a_walk_is_put_on_the_floor_whatever_its_axes(tmp_path, axes, scale):
    written = WRITTEN[axes](WALK.points / (scale or SIZE[1])) * (1 if scale else SIZE[1])
    landmarks, notes = read(write(tmp_path / "a.npy", npy(written)), image_size=SIZE)
    np.testing.assert_allclose(landmarks.points, WALK.points, atol=1e-6)
    assert ("`axes" in notes) == (axes != "y-down")


@pytest.mark.parametrize("facing", [-1, 1])
@pytest.mark.parametrize("axes", ["y-down", "y-up"])
def test_push_ups_stay_on_the_floor(tmp_path, facing, axes):
    path = write(tmp_path / "a.npy", npy(WRITTEN[axes](push_ups(facing) / SIZE)))
    np.testing.assert_allclose(read(path, image_size=SIZE, layout="coco17")[0].points, push_ups(facing), atol=1e-6)


def test_known_axes_are_never_changed(tmp_path):
    upside_down = WRITTEN["y-up"](WALK.points / SIZE) * SIZE
    header = ["frame", *(f"{name}_{axis}" for name in COCO for axis in "xy")]
    own = write(tmp_path / "a.csv", table([header], numbered(upside_down.reshape(60, -1).tolist())))
    tools = write(tmp_path / "a.json", [openpose(row) for row in np.dstack([upside_down, WALK.weights])])
    bare = write(tmp_path / "a.npy", npy(upside_down))
    for path, options in ((own, {}), (tools, {"layout": "coco17"}), (bare, {"layout": "coco17", "axes": "y-down"})):
        np.testing.assert_allclose(read(path, **options)[0].points, upside_down)
    assert 'axes="y-up"' in read(own)[1]
    np.testing.assert_allclose(read(own, axes="y-up", image_size=SIZE)[0].points, WALK.points)


@pytest.mark.parametrize("axes", ["y-up", "yx"])
def test_a_single_figure_stays_as_it_is_with_a_note(tmp_path, axes):
    written = WRITTEN[axes](WALK.points[0] / SIZE[1]) * SIZE[1]
    landmarks, notes = read(write(tmp_path / "a.npy", npy(written)))
    np.testing.assert_allclose(landmarks.points[0], written)
    assert f'axes="{axes}"' in notes


def test_somebody_still_who_may_lie_or_stand_is_asked_about(tmp_path):
    still = photograph(stepping(1), tuple(COCO))[0].points + np.random.default_rng(0).normal(0, 2, (30, 17, 2))
    path = write(tmp_path / "a.npy", npy(still[..., ::-1]))
    with pytest.raises(InputError, match=r'lying or upright.*axes="y-down".*axes="yx"'):
        read(path)
    np.testing.assert_allclose(read(path, axes="yx")[0].points, still)


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_kinoveas_metres_count_up_from_the_middle(tmp_path, name):
    metres, times = (WALK.points - (960, 540)) * (1, -1) / 400, 40 * np.arange(60)
    header = ["Time", *(f"{name.replace('_', ' ')}/0/{axis}" for name in COCO for axis in "XY")]
    tracks = [
        {"name": name, "timeUnit": "ms", "time": times.tolist(), "data": {"0": metres[:, place].tolist()}}
        for place, name in enumerate(COCO)
    ]
    files = {"a.csv": table([header], np.column_stack([times, metres.reshape(60, -1)]))}
    files["a.json"] = {"metadata": {"producer": "Kinovea.2023.1"}, "data": {"timeseries": tracks}}
    landmarks = read(write(tmp_path / name, files[name]))[0]
    found, true = (each.points - each.points.mean((0, 1)) for each in (landmarks, WALK))
    np.testing.assert_allclose(found / found.std(), true / true.std(), atol=1e-6)
    assert (landmarks.fps, landmarks.image_size) == (25, None)


@pytest.mark.parametrize("corner", [(0, 0), (0, 0.65), (0.65, 0), (0.65, 0.65)])
def test_openposes_centred_scale_with_the_person_in_a_corner(tmp_path, corner):
    fractions = points(COCO18, scale=SIZE)[0] / 3 + corner
    row = np.column_stack([2 * fractions - 1, np.full(18, 0.8)])
    row[-1] = -1, -1, 0
    landmarks = read_people(write(tmp_path / "a.json", openpose(row)), ReadOptions(image_size=SIZE)).person().landmarks
    np.testing.assert_allclose(landmarks.named(tuple(COCO18[:-1])).points[0], fractions[:-1] * SIZE)


def test_small_pixels_are_not_percent_in_a_small_picture_or_a_known_format(tmp_path):
    small = points(COCO, 0.9, scale=20)
    bare, tools = write(tmp_path / "a.npy", npy(small)), write(tmp_path / "a.json", list(map(openpose, small)))
    for path, size in ((bare, (96, 54)), (tools, SIZE)):
        np.testing.assert_allclose(read(path, image_size=size)[0].points, small[..., :2])


@pytest.mark.parametrize("name", ["a.npy", "a.json", "a.csv"])
@pytest.mark.parametrize("scale", [1, SIZE])
@pytest.mark.parametrize(
    ("sure", "doubtful"), [(13.5, -3), (2.2, -4.5), (91, 3), (90.5, 0), (12.0, 0.4), (230, 5), (4, -1), (0.9, 0.03)]
)
def test_scores_on_any_scale_hide_stray_points(tmp_path, sure, doubtful, scale, name):
    values = points(COCO, sure, scale=scale)
    values[:, 9, 2] = doubtful
    frames = [dict(zip(("x", "y", "score"), row.T.tolist(), strict=True)) for row in values]
    header = [f"{point}_{part}" for point in COCO for part in ("x", "y", "confidence")]
    rows = table([header], values.reshape(len(values), -1)) if sure > 1 else table([], values.reshape(len(values), -1))
    path = write(tmp_path / name, {"a.npy": npy(values), "a.json": frames, "a.csv": rows}[name])
    weights = read(path, image_size=SIZE)[0].weights
    assert not weights[:, 9].any() and (np.delete(weights, 9, 1) > 0.85).all()


def test_points_that_are_left_out_are_named(tmp_path):
    assert "spine, neck_base" in read(write(tmp_path / "a.json", SOURCES["h36m.json"]))[1]


def test_roboflows_boxes_are_people_not_pictures(tmp_path):
    (frame, *_) = SOURCES["roboflow.json"]
    reading = read_people(write(tmp_path / "a.json", frame | {"predictions": frame["predictions"] * 2}))
    assert (reading.count, reading.person().landmarks.image_size) == (2, SIZE)


@pytest.mark.parametrize("groups", [(1, 2), (None, None)])
def test_two_people_marked_in_one_picture(tmp_path, groups):
    shapes = [
        {"label": name, "points": [point], "group_id": group, "shape_type": "point"}
        for group, scale in zip(groups, (2, 1), strict=True)
        for name, point in zip(COCO, points(COCO, scale=scale)[0].tolist(), strict=True)
    ]
    reading = read_people(write(tmp_path / "a.json", {"shapes": shapes, "imagePath": "a.jpg"}))
    for number in (1, 2):
        found = reading.person(number).landmarks.named(tuple(COCO))
        np.testing.assert_allclose(found.points[0], points(COCO, scale=number)[0])


@pytest.mark.parametrize("has_category", [False, True])
def test_a_few_people_with_another_number_of_points(tmp_path, has_category):
    people = [{"image_id": k, "category_id": 1, "keypoints": row} for k, row in enumerate(flat(COCO, 2))]
    people[2] |= {"category_id": 1 + has_category, "keypoints": flat(LIMBS, 2)[2]}
    categories = [{"id": 1, "keypoints": COCO}, {"id": 2, "keypoints": LIMBS}][: 1 + has_category]
    document = {"images": [], "annotations": people, "categories": categories}
    landmarks, notes = read(write(tmp_path / "a.json", document), stills=True)
    rows = [0, 1, 2, 3, 4, 5] if has_category else [0, 1, 3, 4, 5]
    np.testing.assert_allclose(landmarks.named(LIMBS).points, points(LIMBS)[rows])
    assert ("passed over 1 of 6" in notes) != has_category


@pytest.mark.parametrize("decimals", [0, 1])
def test_a_point_between_the_thousands(tmp_path, decimals):
    pixels = (2 * points(COCO)).round(decimals)
    pixels[0, 0] = 2000, 1015
    rows = [[999 + k, *row.ravel(), 3840, 2160] for k, row in enumerate(pixels)]
    cells = [[f"{value:,g}".translate(str.maketrans(",.", ".,")) for value in row] for row in rows]
    header = ["frame", *(f"{name}_{axis}" for name in COCO for axis in "xy"), "image_width", "image_height"]
    landmarks = read(write(tmp_path / "a.csv", "\n".join(map(";".join, [header, *cells]))))[0]
    np.testing.assert_allclose(landmarks.points, pixels)
    assert (landmarks.frames.tolist(), landmarks.image_size) == (list(range(999, 1005)), (3840, 2160))


def test_rows_that_start_with_a_spreadsheets_error_are_no_comments(tmp_path):
    rows = flat(COCO)
    rows[0][:2], rows[3][:2] = ["#N/A"] * 2, ["#VALUE!"] * 2
    header = [f"{name}_{axis}" for name in COCO for axis in "xy"]
    landmarks = read(write(tmp_path / "a.csv", table([header], [*rows[:2], ["# a comment"], *rows[2:]])))[0]
    assert landmarks.weights[:, 0].tolist() == [0, 1, 1, 0, 1, 1]


@pytest.mark.parametrize("parts", [("",), ("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")])
@pytest.mark.parametrize("rows", [slice(20, 45), slice(30, 32), slice(0, 0)])
def test_exchanged_sides_are_put_back(parts, rows):
    true = photograph(walking(90), tuple(COCO), azimuth=30, fps=30)[0]
    true = replace(true, points=true.points + np.random.default_rng(0).normal(0, 3, true.points.shape))
    broken = replace(true, points=true.points.copy())
    broken.points[rows] = true.named(tuple(mirrored_name(n) if n.endswith(parts) else n for n in COCO)).points[rows]
    mended, count = with_sides_mended(broken)
    assert np.array_equal(mended.points, true.points) and count == rows.stop - rows.start


def test_lifting_puts_sides_back_and_says_so():
    broken = replace(WALK, points=WALK.points.copy())
    broken.points[20:38] = WALK.named(tuple(map(mirrored_name, COCO))).points[20:38]
    lifted = api.lift(broken)
    assert np.array_equal(lifted.person.landmarks.points, WALK.points) and "18 frames" in lifted.notes[0]

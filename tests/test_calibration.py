"""Calibration files, and what they add to several views."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from damage import damaged, may_refuse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from takes import calibration_text, dance, filmed

from pose_lift import api
from pose_lift.core.body import rotations
from pose_lift.core.body.edits import MarkerAt
from pose_lift.core.body.placement import in_other_world, lowest_height, standing_height
from pose_lift.core.body.views import position, relative_to
from pose_lift.core.io.calibration import cameras_of, read_calibration
from pose_lift.core.views.lenses import at_size, undistorted

FIXTURE = Path(__file__).parent / "fixtures" / "calibration.toml"
DANCE = dance()
CHILD = replace(DANCE, root=0.75 * DANCE.root, lengths=0.75 * DANCE.lengths).moved(np.eye(3), np.array([0.5, -0.3, 0]))
(FIRST, CAMERA, TRUTH), (SECOND, OTHER, _) = filmed(CHILD, 20, seconds=2), filmed(CHILD, 100, 4.2, seconds=2)
BARREL = (-0.3, 0.12, 0.002, -0.001, -0.02)


def bent(landmarks, camera, coefficients, fisheye=False):
    """The formulas of OpenCV's documentation."""
    x, y = np.moveaxis((landmarks.points - camera.centre[0]) / camera.focal[0], -1, 0)
    r2 = x * x + y * y
    if fisheye:
        angle = np.arctan(np.sqrt(r2))
        scale = angle * (1 + sum(k * angle ** (2 * n) for n, k in enumerate(coefficients, 1))) / np.sqrt(r2)
        x, y = x * scale, y * scale
    else:
        k1, k2, p1, p2, k3 = coefficients
        scale = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
        x, y = x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * scale + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
    return replace(landmarks, points=np.stack([x, y], -1) * camera.focal[0] + camera.centre[0])


def lifted(folder, text, first=FIRST, second=SECOND):
    (folder / "cameras.toml").write_text(text)
    return api.lift(first, api.LiftOptions(views=(api.View(second),), calibration=folder / "cameras.toml"))


@pytest.mark.parametrize(("coefficients", "fisheye"), [(BARREL, False), ((0.05, -0.02, 0.01, 0.002), True)])
def test_distortion_is_taken_out_to_the_corners(tmp_path, coefficients, fisheye):
    wide = replace(CAMERA, focal=np.full(len(CAMERA), 900.0))
    spread = replace(FIRST, points=np.random.default_rng(0).uniform((0, 0), (1920, 1080), FIRST.points.shape))
    (tmp_path / "a.toml").write_text(calibration_text([wide], ["a"], 1, coefficients, fisheye))
    found = undistorted(bent(spread, wide, coefficients, fisheye), read_calibration(tmp_path / "a.toml")[0])
    np.testing.assert_allclose(found.points, spread.points, atol=0.01)


@pytest.mark.parametrize("unit", [1, 0.001])
@pytest.mark.parametrize("is_clip", [True, False])
def test_a_calibration_gives_true_scale_and_place(tmp_path, unit, is_clip):
    second = SECOND if is_clip else filmed(CHILD, 100, seconds=2)[0]
    views = [bent(each, camera, BARREL) for each, camera in ((FIRST, CAMERA), (second, OTHER))]
    views = views if is_clip else [replace(each[::12], fps=None) for each in views]
    found = lifted(tmp_path, calibration_text([CAMERA, OTHER], "ab", unit, BARREL), *views)
    motion, truth = found.solution.motion, TRUTH if is_clip else TRUTH[::12]
    assert standing_height(motion.lengths).mean() == pytest.approx(standing_height(TRUTH.lengths[0]), abs=0.03)
    assert rotations.norm(motion.joints() - truth.joints()).mean() < 0.025 and found.take().is_calibrated


@pytest.mark.parametrize("world", ["y up", "the first camera's"])
def test_a_world_that_is_not_z_up_is_stood_on_the_floor(tmp_path, world):
    y_up = rotations.to_matrix(rotations.from_rotvec(np.array([-np.pi / 2, 0, 0])))
    cameras = [in_other_world(each, y_up) if world == "y up" else relative_to(each, CAMERA) for each in (CAMERA, OTHER)]
    solution = lifted(tmp_path, calibration_text(cameras, "ab")).solution
    assert np.abs(lowest_height(solution.motion)).max() < 0.02
    assert position(solution.camera)[0, 2] == pytest.approx(
        position(CAMERA)[0, 2], abs=0.04 if world == "y up" else 0.25
    )
    assert rotations.norm(solution.joints_in_view() - CAMERA.view(TRUTH.joints())).mean() < 0.025


def test_the_wrong_cameras_are_refused(tmp_path):
    elsewhere = filmed(CHILD, 290)[1]
    with pytest.raises(api.InputError, match="calibration"):
        lifted(tmp_path, calibration_text([CAMERA, elsewhere], "ab"))
    with pytest.raises(api.InputError, match="it has 3 cameras for 2 views"):
        lifted(tmp_path, calibration_text([CAMERA, OTHER, elsewhere], "abc"))
    with pytest.raises(api.InputError, match="its picture is 1080×1920, but camera 'b' was calibrated at 1920×1080"):
        lifted(tmp_path, calibration_text([CAMERA, OTHER], "ab"), second=replace(SECOND, image_size=(1080, 1920)))


def test_one_view_takes_just_its_lens(tmp_path):
    (tmp_path / "a.toml").write_text(calibration_text([CAMERA], "a"))
    found = api.lift(FIRST, api.LiftOptions(calibration=tmp_path / "a.toml"))
    assert found.solution.camera.focal[0] == CAMERA.focal[0] and "only the lens" in found.notes[0]


@pytest.mark.parametrize("views", [1, 2])
@pytest.mark.parametrize("is_clip", [True, False])
def test_a_marker_is_placed_in_the_picture_as_the_lens_gave_it(tmp_path, views, is_clip):
    rows, aside, lens = slice(None) if is_clip else slice(20, 21), np.array([150, 0]), (-1.5, 0, 0, 0, 0)
    cameras = [replace(each, centre=each.centre + aside) for each in (CAMERA, OTHER)]
    seen, other = (
        replace(each, points=each.points + aside)[rows] for each in (FIRST, filmed(CHILD, 100, seconds=2)[0])
    )
    (tmp_path / "a.toml").write_text(calibration_text(cameras[:views], "ab"[:views], 1, lens))
    further = (api.View(bent(other, cameras[1], lens)),)[: views - 1]
    cell, nudged = (20 * is_clip, seen.names.index("left_ankle")), replace(seen, points=seen.points.copy())
    nudged.points[cell] += 4

    def solved(landmarks, *edits):
        options = api.LiftOptions(hints=api.Hints(edits=edits), views=further, calibration=tmp_path / "a.toml")
        found = api.lift(bent(landmarks, cameras[0], lens), options)
        assert not any("could not be met" in note for note in found.notes)
        return found.solution.camera.project(found.solution.motion.marks(seen.names))[cell]

    at, frame = bent(nudged, cameras[0], lens).points[cell], seen.frames[cell[0]]
    wanted = nudged.points[cell] if is_clip else solved(nudged)
    assert solved(seen, MarkerAt("left_ankle", tuple(at), frames=(frame, frame))) == pytest.approx(wanted, abs=0.5)


@pytest.mark.parametrize(
    ("names", "files", "wanted"),
    [
        (["cam_01", "cam_02", "cam_10"], ["take1/cam10_json", "take1/cam01_json"], [2, 0]),
        (["int_cam1_img", "int_cam2_img"], ["trial 1 Camera 2.mp4", "trial 1 Camera 1.mp4"], [1, 0]),
        (["A", "B", "C"], ["a-vid01-camC.csv", "a-vid01-camA.csv"], [2, 0]),
        (["1", "2"], ["take2_cam1.mp4", "take2_cam2.mp4"], [0, 1]),
        (["side", "front"], ["front/walk.csv", "side/walk.csv"], [1, 0]),
        (["cam_0", "cam_1"], ["left.mp4", "right.mp4"], [0, 1]),
    ],
)
def test_inputs_find_their_cameras_by_name_or_else_in_order(names, files, wanted):
    cameras = [replace(read_calibration(FIXTURE)[0], name=name) for name in names]
    assert [names.index(each.name) for each in cameras_of(cameras, list(map(Path, files)))] == wanted


def test_footage_may_have_been_scaled_since():
    camera = read_calibration(FIXTURE)[0]
    assert at_size(camera, (960, 540)).matrix[0, 0] == camera.matrix[0, 0] / 2
    assert at_size(camera, (1920, 1088)).matrix[0, 0] == camera.matrix[0, 0]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.data())
def test_a_damaged_calibration_is_read_or_refused_by_name(tmp_path, data):
    (tmp_path / "damaged.toml").write_text(data.draw(damaged(FIXTURE.read_text())), "utf-8")
    with may_refuse("damaged.toml"):
        for camera in read_calibration(tmp_path / "damaged.toml"):
            assert np.isfinite(undistorted(FIRST[:2], camera).points).all()

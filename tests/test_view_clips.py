"""Several views of a take."""

from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, stepping
from takes import RATE, SECONDS, dance, degrees_between, error, filmed

from pose_lift import api
from pose_lift.core.body.hand_skeleton import HAND_MARKS
from pose_lift.core.body.horizon import turned_picture
from pose_lift.core.body.limbs import ARM_PARTS, EVERYTHING, LEG_PARTS
from pose_lift.core.body.placement import lowest_height, standing_height
from pose_lift.core.body.swapping import exchanged, mirror_image
from pose_lift.core.body.views import position, relative_to, through
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.views.evidence import hidden
from pose_lift.core.views.matching import solve_views
from pose_lift.core.views.view import Sighted

DANCE, OTHER = dance(), dance(1)
FIRST, CAMERA, TRUTH = filmed(DANCE, 20)
SECOND, SECOND_CAMERA, _ = filmed(DANCE, 100, start=4.21)
THIRD = filmed(DANCE, 235, start=3.7)[0]
BYSTANDER = filmed(OTHER, 100, start=4.21, shift=(0.3, 1.6, 0))[0]
CLOSE = 14
"""In millimetres."""


def solved(*views, **hints):
    named = [each if isinstance(each, Sighted) else Sighted("abc"[k], (each,)) for k, each in enumerate(views)]
    return solve_views(named, api.Hints(**hints))


def rows(first, stop):
    return (first <= np.arange(len(FIRST))) & (np.arange(len(FIRST)) < stop)


def test_two_views_give_their_cameras_their_offset_and_a_better_motion():
    found = solved(FIRST, SECOND)
    assert error(found.solution, TRUTH) < min(CLOSE, error(api.solve(FIRST), TRUTH) / 2)
    assert found.views[1].offset == pytest.approx(0.21, abs=0.2 / 30)
    assert degrees_between(found.views[1].camera.rotation, relative_to(SECOND_CAMERA, CAMERA).rotation) < 2
    assert np.degrees(np.arccos(found.solution.camera.rotation[0, :, 2] @ CAMERA.rotation[0, :, 2])) < 3
    assert np.abs(lowest_height(found.solution.motion)).max() < 0.02 and found.solution.contacts.any(1).mean() > 0.7
    assert not np.ptp(found.solution.camera.translation, axis=0).round(9).any()
    seen = through(found.views[1].camera, found.solution.camera).project(found.solution.motion.marks(SECOND.names))
    in_step = found.views[1].landmarks
    assert np.linalg.norm(seen - in_step.points, axis=-1)[in_step.weights > 0].mean() < 6


@pytest.mark.parametrize(("start", "seconds", "fps"), [(0.13, 13, 60), (5.9, 7, 24)])
def test_views_may_start_seconds_apart_at_another_rate_and_rolled(start, seconds, fps):
    other = filmed(DANCE, 100, start, seconds, fps)[0]
    found = solved(FIRST, turned_picture(other, 30, other.principal_point()))
    assert found.views[1].offset == pytest.approx(start - 4, abs=0.3 / 30)
    assert error(found.solution[70:], TRUTH[70:]) < CLOSE


def test_a_rate_that_no_file_states_is_found():
    other = replace(filmed(DANCE, 100, 3.5, 5, fps=50)[0], fps=30.0)
    found = solved(FIRST, Sighted("b", (other,), is_rate_known=False))
    assert found.views[1].fps == pytest.approx(50, abs=0.1) and error(found.solution, TRUTH) < CLOSE


def test_the_other_view_stands_in_while_the_first_has_lost_the_person():
    found, gap = solved(hidden(FIRST, rows(40, 80)[:, None]), SECOND), slice(45, 75)
    assert error(found.solution[gap], TRUTH[gap]) < 45
    assert error(api.solve(hidden(FIRST, rows(40, 80)[:, None]))[gap], TRUTH[gap]) > 70


def test_the_same_person_is_found_among_bystanders_also_after_a_tracker_changes_them_over():
    found = solved(FIRST, Sighted("b", (BYSTANDER, SECOND)))
    assert "in b, this is person 2" in found.notes and error(found.solution, TRUTH) < CLOSE
    late = rows(85, 120)[:, None, None]
    pairs = ((SECOND, BYSTANDER), (BYSTANDER, SECOND))
    mixed = tuple(replace(own, points=np.where(late, other.points, own.points)) for own, other in pairs)
    assert error(solved(FIRST, Sighted("b", mixed)).solution, TRUTH) < CLOSE


@pytest.mark.parametrize("parts", [LEG_PARTS, EVERYTHING], ids=["legs", "all"])
def test_left_for_right_is_outvoted_even_in_the_first_view(parts):
    found = solved(exchanged(FIRST, parts), SECOND, THIRD)
    assert error(found.solution, TRUTH) < CLOSE
    assert [note.split()[0] for note in found.notes if "left for right" in note] == ["a"]


@pytest.mark.parametrize("parts", [ARM_PARTS, EVERYTHING], ids=["arms", "all"])
def test_the_only_hand_that_was_found_goes_back_with_its_arm(parts):
    seen = filmed(DANCE, 20, names=(*MAIN_LANDMARKS, *HAND_MARKS["left"]))[0]
    found = solved(exchanged(seen, parts).without_unseen(), SECOND, THIRD)
    assert found.solution.motion.hands.known.mean(0).tolist() == [1, 0]
    assert found.views[0].landmarks.hand("left").points == pytest.approx(seen.hand("left").points)


def test_a_wrong_limb_is_outvoted():
    astray = np.isin(FIRST.names, ("left_elbow", "left_wrist"))[:, None] * rows(20, 100)[:, None, None] * (90, -110)
    assert error(solved(replace(FIRST, points=FIRST.points + astray), SECOND, THIRD).solution, TRUTH) < CLOSE


def test_cameras_may_be_held_in_the_hand():
    found = solved(filmed(DANCE, 20, shake=2)[0], filmed(DANCE, 100, 4.21, shake=3)[0])
    assert any("a camera moves" in note for note in found.notes)
    assert error(found.solution, TRUTH) < 0.7 * error(api.solve(FIRST), TRUTH)


def test_another_take_is_refused_by_name():
    with pytest.raises(api.InputError, match=r"^b: it does not show the same take as a"):
        solved(filmed(OTHER, 20)[0], SECOND)
    with pytest.raises(api.InputError, match=r"^c: it does not show the same take as a"):
        solved(FIRST, SECOND, filmed(OTHER, 235)[0])
    with pytest.raises(api.InputError, match=r"^a: it does not show the same take as b, c"):
        solved(filmed(OTHER, 20)[0], SECOND, THIRD)
    with pytest.raises(api.InputError, match=r"^b: it does not show the same take"):
        solved(FIRST, Sighted("b", (SECOND,), offset=1.5))


def test_an_offset_that_is_open_is_said_to_be_and_can_be_given():
    march = stepping(SECONDS * RATE, RATE)
    first, second = filmed(march, 20)[0], filmed(march, 100, start=5.2)[0]
    found = solved(first, second)
    assert found.views[1].offset == pytest.approx(0.2, abs=0.01) and any("repeats" in note for note in found.notes)
    given = solved(first, Sighted("b", (second,), offset=1.2))
    assert given.views[1].offset == 1.2 and not any("repeats" in note for note in given.notes)


def test_a_motionless_take_is_taken_to_start_together():
    held = TRUTH[np.zeros(SECONDS * RATE, int)]
    found = solved(filmed(held, 20, seconds=2)[0], filmed(held, 100, seconds=3)[0])
    assert found.views[1].offset == 0 and any("too little movement" in note for note in found.notes)
    assert error(found.solution, held[:60]) < 20


def test_height_and_horizon_take_every_camera_along():
    rolled = turned_picture(FIRST, 20, FIRST.principal_point())
    found = solved(rolled, SECOND, height=1.2, horizon=20)
    assert standing_height(found.solution.motion.lengths[0]) == pytest.approx(1.2)
    camera = through(found.views[1].camera, found.solution.camera)
    assert position(camera)[0, 2] == pytest.approx(position(SECOND_CAMERA)[0, 2] * 1.2 / 1.75, abs=0.15)
    assert (
        np.abs(camera.project(found.solution.motion.marks(SECOND.names)) - found.views[1].landmarks.points)[10:].mean()
        < 5
    )


def test_a_still_is_no_view_of_a_clip():
    options = api.LiftOptions(views=(api.View(photograph(TRUTH[0])[0]),))
    with pytest.raises(api.InputError, match="view 2: it is a single picture"):
        api.lift(FIRST, options)


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_mirrored_film_is_told_from_one_that_has_left_for_right(is_mirrored):
    found = solved(FIRST, mirror_image(SECOND, 960) if is_mirrored else exchanged(SECOND, EVERYTHING))
    assert found.views[1].is_mirrored == is_mirrored and error(found.solution, TRUTH) < CLOSE
    assert degrees_between(found.views[1].camera.rotation, relative_to(SECOND_CAMERA, CAMERA).rotation) < 2

import numpy as np
import pytest
from landmark_files import COCO18, openpose, write
from poses import photograph, stepping

from pose_lift.core.errors import InputError
from pose_lift.core.reading import read_people

COUNT = 60
FIGURE = photograph(stepping(COUNT), tuple(COCO18))[0].points - (960, 540)


def walker(start, end, size, phase=0):
    """(F, 18, 3) somebody who crosses the picture."""
    place = np.column_stack([np.linspace(start, end, COUNT), np.full(COUNT, 600)])
    return np.dstack([np.roll(FIGURE, phase, 0) * size + place[:, None], np.ones((COUNT, 18))])


def film(tmp_path, people, absent=(), label=None):
    rng, frames = np.random.default_rng(0), []
    for frame in range(COUNT):
        present = [who for who in rng.permutation(len(people)).tolist() if (who, frame) not in absent]
        frames.append(openpose(*(people[who][frame] for who in present)))
        for place, (who, person) in enumerate(zip(present, frames[-1]["people"], strict=True)):
            person["person_id"] = label(who, place) if label else [-1]
    return read_people(write(tmp_path / "film.json", frames))


def assert_follows(reading, number, truth, frames=COUNT):
    person = reading.person(number)
    seen = person.landmarks.solvable()
    assert seen.sum() == frames
    np.testing.assert_allclose(person.landmarks.points[seen], truth[person.rows[seen], :, :2])


@pytest.mark.parametrize("label", [None, lambda who, place: place, lambda who, place: 0, lambda who, place: who + 3])
def test_people_who_cross_are_followed_whatever_their_order(tmp_path, label):
    near, far = walker(300, 1500, 1), walker(1500, 300, 0.93, phase=9)
    reading = film(tmp_path, [far, near], {(0, frame) for frame in range(27, 34)}, label)
    assert reading.count == 2
    assert_follows(reading, 1, near)
    assert_follows(reading, 2, far, COUNT - 7)
    assert any("2 people" in note and "`person`" in note for note in reading.notes)


def test_a_bystander_does_not_stand_in_for_the_main_person(tmp_path):
    main = walker(500, 600, 1)
    assert_follows(
        film(tmp_path, [main, walker(1400, 1400, 0.6)], {(0, frame) for frame in range(20, 35)}), 1, main, 45
    )


def test_stated_identities_hold_across_a_jump(tmp_path):
    first, second = walker(400, 400, 1), walker(1400, 1400, 0.9)
    first[30:, :, 0] += 1000
    second[30:, :, 0] -= 1000
    assert_follows(film(tmp_path, [first, second], label=lambda who, place: who + 5, absent={(0, 0)}), 1, first, 59)


@pytest.mark.parametrize(
    ("labels", "jump", "count"),
    [(("ada", "bo"), 0, 2), ((1, 2), 900, 2), (("track_0", "track_1"), 0, 2), ((1, 7), 0, 1)],
)
def test_tracks_one_after_the_other_are_one_person_only_if_a_tracker_lost_count(tmp_path, labels, jump, count):
    first, second = walker(300, 400, 1), walker(300 + jump, 400 + jump, 1)
    absent = {(int(frame < 35), frame) for frame in range(COUNT)}
    reading = film(tmp_path, [first, second], absent, lambda who, place: labels[who])
    assert reading.count == count
    assert_follows(reading, 1, first, 35 if count == 2 else COUNT)
    if count == 2:
        assert_follows(reading, 2, second, COUNT - 35)


@pytest.mark.parametrize("form", ["by name", "under tracks", "listed", "people"])
def test_named_tracks_with_frames_of_their_own(tmp_path, form):
    figure = walker(300, 400, 1)
    frames = [{"frame": frame, "keypoints": row} for frame, row in enumerate(figure.tolist())]
    by_name = {"ada": frames[:35], "bo": frames[35:]}
    listed = [{"name": name, "frames": own} for name, own in by_name.items()]
    forms = {"by name": by_name, "under tracks": {"tracks": by_name}, "listed": {"tracks": listed}}
    reading = read_people(write(tmp_path / "a.json", forms.get(form, {"people": listed})))
    assert_follows(reading, 1, figure, 35)
    assert_follows(reading, 2, figure, COUNT - 35)


def test_one_person_stays_one_through_a_cut_and_a_stray_sighting(tmp_path):
    main = walker(300, 400, 1)
    main[30:, :, 0] += 1200
    reading = film(tmp_path, [main, walker(900, 900, 0.4)], {(1, frame) for frame in range(COUNT) if frame != 10})
    assert reading.count == 1
    assert_follows(reading, 1, main)
    with pytest.raises(InputError, match="no person 2"):
        reading.person(2)

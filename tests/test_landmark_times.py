"""Every frame keeps its time, however a file states it."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from figures import write_video
from hypothesis import given
from hypothesis import strategies as st
from landmark_files import COCO, SIZE, npy, npz, table, write
from poses import photograph, stepping

from pose_lift import api
from pose_lift.core.errors import InputError
from pose_lift.core.io.timing import even_clock
from pose_lift.core.reading import ReadOptions, read_people
from pose_lift.core.rigs.keys.timeline import in_range

COUNT = 100
POINTS = photograph(stepping(COUNT), tuple(COCO))[0].points.round(2)
EVEN = np.arange(COUNT) / 25
PAUSED = EVEN + 3 * (np.arange(COUNT) >= 60)
SLOWING = np.append(np.arange(70) / 60, 69 / 60 + np.arange(1, 31) / 15)


def dated(pattern):
    return lambda time: (datetime(2024, 2, 29, 23, 59, 58) + timedelta(seconds=time)).strftime(pattern)


SPELLINGS = {
    "seconds": ("time", lambda time: round(time, 4)),
    "milliseconds": ("Time (ms)", lambda time: round(1e3 * time)),
    "grouped milliseconds": ("time", lambda time: f"{round(1e3 * time):,}".replace(",", ".")),
    "grouped microseconds": ("time", lambda time: f"{round(1e6 * time):,}".replace(",", "\u00a0")),
    "microseconds": ("timestamp_us", lambda time: round(1e6 * time)),
    "bare microseconds": ("timestamp", lambda time: round(1e6 * (1.7e9 + time))),
    "nanoseconds": ("timestamp", lambda time: round(1e9 * (1.7e9 + time))),
    "ISO dates": ("timestamp", dated("%Y-%m-%dT%H:%M:%S.%f+02:00")),
    "American dates": ("Date", dated("%m/%d/%Y %I:%M:%S.%f %p")),
    "minutes": ("time", lambda time: f"{(time + 58) // 60:02.0f}:{(time + 58) % 60:06.3f}"),
    "a spreadsheet's days": ("datetime", lambda time: 45351.5 + time / 86400),
}


def wide(columns):
    header = [*columns, *(f"{name}_{axis}" for name in COCO for axis in "xy")]
    return table([header], [[*cells, *row.ravel()] for row, *cells in zip(POINTS, *columns.values(), strict=True)])


def long(columns):
    rows = zip(POINTS, *columns.values(), strict=True)
    lines = [[*cells, name, *point] for row, *cells in rows for name, point in zip(COCO, row, strict=True)]
    return table([[*columns, "name", "x", "y"]], lines)


def records(columns):
    rows = zip(POINTS.tolist(), *(np.array(column).tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, cells, strict=True), keypoints=dict(zip(COCO, row, strict=True))) for row, *cells in rows]


FORMS = {"wide.csv": wide, "long.csv": long, "records.json": records}


def read(tmp_path, form, columns, **options):
    return read_people(write(tmp_path / form, FORMS[form](columns)), ReadOptions(**options))


def assert_times(reading, times, within=0.004):
    landmarks = reading.person().landmarks
    np.testing.assert_allclose(landmarks.named(tuple(COCO)).points, POINTS)
    np.testing.assert_allclose((landmarks.frames - landmarks.frames[0]) / landmarks.fps, times, atol=within)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("form", ["wide.csv", "records.json"])
def test_stamps_in_any_spelling_keep_a_pause(tmp_path, spelling, form):
    title, spell = SPELLINGS[spelling]
    assert_times(read(tmp_path, form, {title: list(map(spell, PAUSED))}), PAUSED)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("times", [EVEN, PAUSED, SLOWING])
def test_uneven_stamps_beside_frame_numbers(tmp_path, form, times):
    reading = read(tmp_path, form, {"frame": range(10, 110), "time": times.round(4)})
    assert_times(reading, times)
    assert reading.person().source_frames.tolist() == list(range(10, 110))
    assert_times(read(tmp_path, form, {"frame": range(10, 110), "time": times}, fps=25), EVEN)


def test_a_range_means_the_files_own_numbers(tmp_path):
    take = api.lift(write(tmp_path / "a.csv", wide({"frame": range(COUNT), "time": PAUSED}))).take()
    assert in_range(take, api.KeyOptions(frame_range=(58, 62))).tolist() == [58, 59, 60, 61, 62]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("has_numbers", [False, True])
@pytest.mark.parametrize("resolution", [1, 0.1])
def test_stamps_that_several_frames_share(tmp_path, form, has_numbers, resolution):
    stamps = {"timestamp": 1_700_000_000 + ((EVEN + 0.601) // resolution * resolution).round(1)}
    reading = read(tmp_path, form, stamps | ({"frame": range(COUNT)} if has_numbers else {}))
    assert_times(reading, EVEN, 0.06)


@pytest.mark.parametrize("one_after_the_other", [False, True])
def test_people_of_one_stamp_are_one_frame(tmp_path, one_after_the_other):
    people = [
        {"time": time, "keypoints": (row / size).tolist()}
        for time, row in zip(EVEN, POINTS, strict=True)
        for size in (1, 2)
    ]
    reading = read_people(write(tmp_path / "a.json", people[::2] + people[1::2] if one_after_the_other else people))
    assert reading.count == 2
    assert_times(reading, EVEN)


@pytest.mark.parametrize(("row", "stamp"), [(0, 0), (40, 0), (40, 1.8e9), (99, 0), (50, np.nan)])
def test_one_wrong_or_missing_stamp(tmp_path, row, stamp):
    stamps = 1.7e9 + EVEN
    stamps[row] = stamp
    assert_times(read(tmp_path, "wide.csv", {"time": stamps}), EVEN)
    assert_times(read(tmp_path, "wide.csv", {"time": stamps, "frame": range(COUNT)}), EVEN)


def test_an_archives_stamps(tmp_path):
    assert_times(read_people(write(tmp_path / "a.npz", npz(keypoints=POINTS, timestamps=PAUSED))), PAUSED)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("row", "typed"), [(40, 404040), (40, 400), (99, 9999), (0, -5000), (40, -4)])
def test_one_mistyped_frame_number(tmp_path, form, row, typed):
    frames = np.arange(COUNT)
    frames[row] = typed
    reading = read(tmp_path, form, {"frame": frames}, fps=25)
    assert_times(reading, EVEN)
    assert f"frame {typed} is out of line, and was taken for {row}" in reading.notes


def test_a_far_frame_with_no_clear_place_is_named(tmp_path):
    with pytest.raises(InputError, match="frame 404040 lies far from the others, 0 to 99"):
        read(tmp_path, "wide.csv", {"frame": [*range(40), *range(41, COUNT), 404040]})


@pytest.mark.parametrize("name", ["walk.npy", "walk_keypoints.npy", "walk.MOV.npy", "walk_json"])
def test_a_video_beside_the_file_gives_its_rate_and_shape(tmp_path, name):
    write_video(tmp_path / "walk.MOV", [np.zeros((36, 64, 3), np.uint8)] * 3, 50)
    fractions = POINTS[:8] / SIZE
    path = write(tmp_path / name, npy(fractions) if "." in name else {f"{k}.npy": npy(fractions[k]) for k in range(8)})
    reading = read_people(path)
    assert (reading.person().landmarks.fps, reading.person().landmarks.image_size) == (50, (64, 36))
    assert any("walk.mov" in note.lower() for note in reading.notes)
    assert read_people(path, ReadOptions(fps=12)).person().landmarks.fps == 12
    (tmp_path / "walk.MOV").write_text("cut off")
    assert read_people(path).person().landmarks.fps == 30


@given(st.lists(st.floats(0.01, 0.05) | st.floats(0.01, 5), min_size=1, max_size=60))
def test_every_stamp_gets_a_tick_of_its_own_near_its_time(steps):
    times = np.cumsum([7, *steps])
    ticks, rate = even_clock(times)
    assert ticks[0] == 0 and (np.diff(ticks) >= 1).all() and (ticks % 1 == 0).all()
    assert np.abs(ticks / rate - times + 7).max() <= 1.6 * max(np.median(steps), np.mean(steps))

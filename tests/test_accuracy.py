"""The default method is as accurate as the manual says, to 2%, on every track of the benchmarks."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from pose_lift.benchmarks.solver_tracks import STILL_TRACKS, WORLD_TRACKS, track_figures, world_figures
from pose_lift.core.lifting import solve

MANUAL = Path(__file__).parent.parent / "docs" / "benchmarks.md"
TRACKS = [(track, "dev") for track in (*STILL_TRACKS, "video")] + [("photo", "wide"), ("video", "wide")]

COMMAND = f"{sys.executable} -m pose_lift.cli.main"


def documented(*row):
    """The figures of the table rows that start with these cells."""
    figures, lines = {}, MANUAL.read_text("utf-8").split("\n\n")
    for table in (text.splitlines() for text in lines if text.startswith("|")):
        header, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in table)
        for cells in rows:
            if tuple(cells[: len(row)]) == row:
                figures |= {name: cell.replace("−", "-") for name, cell in zip(header, cells, strict=True) if cell}
    return figures


def check(found, promised):
    shared = (found.keys() & promised.keys()) - {"recon_rate"}
    assert len(shared) >= 3
    for name in shared:
        # Shares of a percent and degrees near zero also get their last printed digit.
        assert abs(found[name]) <= 1.02 * abs(float(promised[name])) + 0.1 * (name != "recon_err"), name


@pytest.mark.parametrize(("track", "truth"), TRACKS)
def test_the_shape(data, track, truth):
    check(track_figures(solve, track, truth), documented(track, truth))


@pytest.mark.parametrize("track", WORLD_TRACKS)
def test_the_world(data, track):
    check(world_figures(solve, track), documented(f"world.py {track}"))


def test_the_hands(data):
    command = [sys.executable, data / "bench" / "hands.py", "--command", COMMAND]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    check(json.loads(printed.splitlines()[-1]), documented("hands.py"))


@pytest.mark.parametrize("group", ["floor", "clips"])
def test_real_pictures_and_clips(data, group):
    command = [sys.executable, data / "cases" / "check.py", "--command", COMMAND, group]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert int(printed.splitlines()[-1].split()[0]) >= int(documented(f"check.py {group}")["Hold"]), printed

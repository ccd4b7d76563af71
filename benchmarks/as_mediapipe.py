"""MediaPipe itself, with its heavy model, behind the `detect` and `lift` commands that the benchmarks call.

Run this file with the Python of an environment that has `mediapipe==0.10.21`. It imports nothing of Pose Lift.
"""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe

POSE = mediapipe.solutions.pose
NAMES = [mark.name.lower() for mark in POSE.PoseLandmark]


def detect(folder: Path) -> Iterator[list[float]]:
    model = POSE.Pose(static_image_mode=True, model_complexity=2)
    for path in sorted(folder.glob("*.jpg")):
        picture = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        found, (height, width, _) = model.process(picture).pose_landmarks, picture.shape
        yield [value for mark in found.landmark for value in (mark.x * width, mark.y * height)] if found else []


def lift(path: Path) -> Iterator[list[float]]:
    model, video = POSE.Pose(model_complexity=2), cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        found = model.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).pose_world_landmarks
        yield [value for mark in found.landmark for value in (mark.x, mark.y, mark.z)] if found else []


if __name__ == "__main__":
    rows, axes = {"detect": (detect, "xy"), "lift": (lift, "xyz")}[sys.argv[1]]
    columns = [f"{name}_{axis}" for name in NAMES for axis in axes]
    with Path(sys.argv[-1]).open("w", newline="") as file:
        csv.writer(file).writerow(columns)
        csv.writer(file).writerows(row or [float("nan")] * len(columns) for row in rows(Path(sys.argv[2])))

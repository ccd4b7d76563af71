"""COCO annotation files and their relatives: WholeBody, Halpe, PoseTrack, Human-Art, CrowdPose."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...errors import InputError
from ..text import number
from .detections import Collector, Picture
from .json_files import JsonWalk
from .json_points import records
from .point_names import animal_part, landmark_columns

_HUMAN = {"person", "people", "human", "pedestrian"}


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and all(isinstance(document.get(key), list) for key in ("images", "annotations"))


def _human_categories(document: dict[str, Any]) -> dict[str, tuple[str, ...]] | None:
    """The points' names by category id. None if no category speaks of points, which leaves all in."""
    categories = [each for each in records(document.get("categories")) if isinstance(each.get("keypoints"), list)]
    found = {}
    for category in categories:
        names = tuple(map(str, category["keypoints"]))
        kinds = {str(category.get(key)).lower() for key in ("name", "supercategory")}
        if kinds & _HUMAN or not (animal_part(names) or "animal" in kinds):
            found[str(category.get("id"))] = names
    if categories and not found:
        raise InputError(f"it holds animal poses ({categories[0].get('name')!r:.40}); Pose Lift lifts people only")
    return found or None


def read_coco(document: dict[str, Any], collector: Collector) -> None:
    facts, categories = collector.facts, _human_categories(document)
    facts.usual_layouts, facts.axes = ("coco17",), "y-down"
    if categories:
        facts.names = max(categories.values(), key=lambda names: len(landmark_columns(names))) or None
    images = {str(image.get("id")): image for image in records(document.get("images"))}
    videos = {str(image.get("vid_id", image.get("video_id"))) for image in images.values()}
    if len(videos) > 1:
        facts.stills = True
    pictures = {
        key: Picture(str(image.get("file_name", key)), size=(number(image.get("width")), number(image.get("height"))))
        for key, image in images.items()
    }
    walk, is_mixed = JsonWalk(collector), len(set((categories or {}).values())) > 1
    for annotation in records(document.get("annotations")):
        category = str(annotation.get("category_id"))
        if annotation.get("keypoints") and (not categories or category in categories or category == "None"):
            key = str(annotation.get("image_id"))
            person = {name: value for name, value in annotation.items() if name.endswith(("_kpts", "track_id"))}
            picture = replace(pictures.get(key) or Picture(key))
            points, names = annotation["keypoints"], (categories or {}).get(category, ())
            if is_mixed and isinstance(points, list) and len(points) == 3 * len(names):  # each has its own category's
                points = {name: points[3 * place : 3 * place + 3] for place, name in enumerate(names)}
            walk.visit({"keypoints": points, **person}, picture, inside=True)
    facts.scored = True

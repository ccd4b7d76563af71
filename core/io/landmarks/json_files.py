"""JSON landmark files, read by their structure.

OpenPose, ControlNet, ComfyUI, DWPose, AlphaPose, MMPose, MPII and Ultralytics differ only in their keys and
nesting, and MediaPipe has no format but what each script makes up. So one walk reads them all: it descends until
it meets a person's points, and the keys on the way say which picture and which person that is.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, TypeGuard

import numpy as np

from ...body.landmarks import MIN_LANDMARKS
from ...errors import InputError
from ..text import number, numbers
from .detections import Collector, Picture, Points
from .json_points import hands_and_feet, read_points, squeezed, with_scores
from .point_names import landmark_columns, words
from .series import VIDEO_SUFFIXES
from .stamps import TIME_TITLES, time_unit

MAX_DEPTH = 12
_RUN_TOGETHER = {(18 * people, 2) for people in range(2, 20)}
"""The shapes in which an OpenPose editor keeps several people as one list."""

_MOST_PEOPLE_GUESSED = 32
"""A longer list that does not say what it holds is taken for frames."""

PICTURE_KEYS = {
    "number": "frame frameid frameidx frameindex framenumber framenum frameno",
    "label": "image imageid imagename imagepath imagefile img imgname imgpath imgid file filename picture path",
    "width": "width canvaswidth imagewidth framewidth videowidth imgwidth",
    "height": "height canvasheight imageheight frameheight videoheight imgheight",
    "time": TIME_TITLES,
    "fps": "fps framerate videofps",
    "who": "trackid track personid person individual trackerid trackingid trackname personname subject "
    "subjectid actor player playerid athlete",
}
"""Role: the keys or column names that play it, squeezed."""

_KEYS = PICTURE_KEYS | {
    "who": PICTURE_KEYS["who"] + " idx",
    "points": "posekeypoints2d posekeypoints keypoints keypoints2d keypoint joints joints2d poselandmarks landmarks "
    "landmark landmarks2d imagelandmarks normalizedlandmarks points kpts kps pose pose2d body",
    "scores": "keypointscores keypointscore keypointsscore jointsvis "
    "scores confidences confidence keypointsvisible visibility",
    "people": "people persons instances bodies humans detections",
    "frames": "frames sequence",
    "tracks": "tracks individuals subjects actors",
    "list": "instanceinfo annotations poses predictions results data",
    "size": "imagesize framesize videosize resolution",
    "names": "names keypointnames jointnames landmarknames keypointid2name bodyparts nodenames",
    "about": "metainfo metadata meta info videoinfo",
    "box": "bbox box",
    "origin": "origin coordinateorigin coordinatesystem coordinatespace yaxis",
    "left_hand": "handleftkeypoints2d handleftkeypoints lefthandkpts lefthandlandmarks "
    "lefthandkeypoints lefthand handleft",
    "right_hand": "handrightkeypoints2d handrightkeypoints righthandkpts righthandlandmarks "
    "righthandkeypoints righthand handright",
    "feet": "footkpts",
}
_ROLES = {key: role for role, keys in _KEYS.items() for key in keys.split()}
_CONTAINER_ROLES = ("points", "people", "frames", "tracks", "list")
_TOOLS_KEYS = {"pose_keypoints_2d", "pose_keypoints", "keypoint_scores", "joints_vis", "category_id", "candidate"}
"""Keys of OpenPose, MMPose, MPII, COCO, AlphaPose and DWPose, whose axes are known."""
_OTHER_PARTS = {"hand", "hands", "face", "faces", "box", "skeleton", "connections", "colors", "segmentation", "angles"}


@lru_cache(maxsize=4096)
def key_role(key: str) -> str | None:
    if "world" in words(key) or "3d" in squeezed(key):
        return "3d"
    return _ROLES.get(squeezed(key))


@lru_cache(maxsize=1024)
def _keys_with_roles(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Those that are listed first, and so are the surest, come first."""
    places = {key: place for place, key in enumerate(_ROLES)}
    return [
        (key, role) for key in sorted(keys, key=lambda key: places.get(squeezed(key), 0)) if (role := key_role(key))
    ]


def _by_role(record: dict[str, Any]) -> dict[str, Any]:
    roles: dict[str, Any] = {}
    for key, role in _keys_with_roles(tuple(record)):
        value = record[key]
        if role in ("width", "height") and key == role and "x" in record and "y" in record:
            role = "box"  # of a person, not of the picture
        if role in _CONTAINER_ROLES and not isinstance(value, list | dict | None):
            continue  # such as "pose": "warrior", or "frames": 120
        if roles.get(role) in (None, []):
            roles[role] = value
    return roles


def _scalar(value: Any) -> float | None:
    try:
        found = number(value) if isinstance(value, int | float | str) else np.nan
    except InputError:
        return None
    return found if np.isfinite(found) else None


def _identity(value: Any) -> Hashable:
    while isinstance(value, list):
        value = value[0] if value else None
    if (found := _scalar(value)) is not None:
        return found if found >= 0 else None
    return value if isinstance(value, str) and value else None


def _names(table: Any) -> tuple[str, ...] | None:
    """From a list of names, a table from number to name or from name to number, or an object that holds one."""
    if isinstance(table, dict) and table:
        if all(isinstance(place, int) for place in table.values()):
            table = {str(place): name for name, place in table.items()}
        if all(map(str.isdecimal, table)):
            table = [table.get(str(place + ("0" not in table))) for place in range(len(table))]
        else:
            table = next((table[key] for key in table if key_role(key) in ("names", "points") or key == "nodes"), None)
    is_flat = isinstance(table, list) and table and not any(isinstance(name, list | dict) for name in table)
    return tuple(map(str, table)) if is_flat else None


def _is_timed(record: Any) -> bool:
    return isinstance(record, dict) and not {"number", "time"}.isdisjoint(_by_role(record))


def _are_tracks(listed: Any) -> TypeGuard[list[dict[str, Any]]]:
    """Whether each of a list is somebody with frames of their own."""
    return (
        isinstance(listed, list)
        and bool(listed)
        and all(isinstance(each, dict) and "frames" in _by_role(each) for each in listed)
    )


class JsonWalk:
    """Adds what a parsed JSON file holds to a collector."""

    def __init__(self, collector: Collector) -> None:
        self.out, self.facts = collector, collector.facts

    def visit(self, node: Any, picture: Picture, inside: bool = False, who: Hashable = None, depth: int = 0) -> None:
        """`inside` says that the node is known to lie within one picture."""
        if depth > MAX_DEPTH:
            raise InputError("the JSON is nested too deeply")
        if node is None or node == [] or node == {}:
            if inside:
                self.out.register(picture)
        elif isinstance(node, dict):
            self._record(node, picture, inside, who, depth + 1)
        elif points := read_points(node, self.facts):
            self.out.add(picture, points, who)
        elif isinstance(node, list):
            self._items(node, picture, self._are_people(node, inside), who, depth + 1)

    def _are_people(self, items: list[Any], inside: bool) -> bool:
        boxed = isinstance(items[0], dict) and "box" in _by_role(items[0])
        return (boxed and "bbox_score" in items[0]) or (len(items) <= _MOST_PEOPLE_GUESSED and (inside or boxed))

    def _items(self, items: list[Any], picture: Picture, together: bool, who: Hashable, depth: int) -> None:
        for item in items:
            self.visit(item, picture if together else Picture(size=picture.size), True, who, depth)

    def _described(self, roles: dict[str, Any], picture: Picture) -> Picture:
        """The picture that a record speaks of, after taking note of what it says about the whole file."""
        if isinstance(roles.get("about"), dict):
            roles = {**_by_role(roles["about"]), "label": None, "number": None, "time": None, **roles}
        if (fps := _scalar(roles.get("fps"))) and fps > 0:
            self.facts.fps = fps
        self.facts.names = _names(roles.get("names")) or self.facts.names
        if isinstance(origin := roles.get("origin"), str):
            if {"bottom", "lower", "up", "bottomleft", "lowerleft"}.intersection(words(origin)):
                self.facts.axes = "y-up"
            elif {"top", "upper", "down", "topleft", "upperleft"}.intersection(words(origin)):
                self.facts.axes = "y-down"
        self.facts.has_3d |= bool(roles.get("3d"))
        size = roles.get("size") or roles.get("label")  # Roboflow's `image` is an object
        if isinstance(size, list) and len(size) == 2:
            size = dict(zip(("width", "height"), size, strict=True))
        size = size if isinstance(size, dict) and "width" in size else roles
        if (width := _scalar(size.get("width"))) and (height := _scalar(size.get("height"))):
            picture.size = (width, height)
        label, frame = roles.get("label"), _scalar(roles.get("number"))
        if frame is None and isinstance(roles.get("number"), str):
            label = roles["number"]
        if frame is not None:
            picture = Picture("", frame, picture.size)
        elif isinstance(label, str | int | float) and not str(label).lower().endswith(VIDEO_SUFFIXES):
            picture = Picture(f"{label:.0f}" if isinstance(label, float) else str(label), None, picture.size)
        if isinstance(roles.get("time"), int | float | str):
            picture.time = roles["time"]
        return picture

    def _note_format(self, record: dict[str, Any], roles: dict[str, Any]) -> None:
        facts = self.facts
        if not _TOOLS_KEYS.isdisjoint(record):
            facts.axes = facts.axes or "y-down"
        if "version" in record and "people" in record and "width" not in roles:  # OpenPose itself, not an editor
            facts.within_picture = True
        if "time" in roles and not facts.time_unit:
            facts.time_unit = time_unit(next(key for key, role in _keys_with_roles(tuple(record)) if role == "time"))
        if (names := _names(record.get("skeleton"))) and len(landmark_columns(names)) >= MIN_LANDMARKS:
            facts.names = names

    def _record(self, record: dict[str, Any], outer: Picture, inside: bool, who: Hashable, depth: int) -> None:
        if "animals" in record and not record.get("people"):
            raise InputError("it holds animal poses; Pose Lift lifts people only")
        roles = _by_role(record)
        self._note_format(record, roles)
        picture = self._described(roles, outer)
        inside |= picture is not outer or isinstance(roles.get("label"), dict)
        who = _identity(roles["who"]) if "who" in roles else who
        if "candidate" in record and "subset" in record:
            self._subsets(record, picture)
        elif isinstance(bodies := record.get("bodies"), dict) and {"candidate", "subset"} <= bodies.keys():
            self._note_format(bodies, {})
            self._subsets(bodies, picture, record.get("hands"))
        elif isinstance(frames := roles.get("frames"), list) and not isinstance(next(iter(frames), 0), int | float):
            self._items(frames, picture, False, who, depth)
        elif isinstance(frames, dict):
            self.visit(frames, Picture(size=picture.size), False, who, depth)
        elif _are_tracks(tracks := roles.get("tracks") or roles.get("people")):
            for place, track in enumerate(tracks):
                name = _identity(track.get("name", track.get("id", track.get("label"))))
                self.visit(track, Picture(size=picture.size), False, place if name is None else name, depth)
        elif isinstance(people := roles.get("people", tracks), list):
            self._items(people or [None], picture, True, None, depth)
        elif isinstance(tracks, dict) and "tracks" in roles:
            self.visit(tracks, picture, inside, None, depth)
        elif "people" in roles:
            self.visit(people, picture, True, None, depth)
        elif "points" in roles and (isinstance(roles["points"], list | dict) or "list" not in roles):
            self._person(record, roles, picture, inside, who, depth)
        elif isinstance(roles.get("list"), list | dict):
            self.visit(roles["list"], picture, inside, who, depth)
        elif points := read_points(record, self.facts):
            self.out.add(picture, points, who)
        else:
            self._mapping(record, picture, inside, who, depth)

    def _person(
        self, record: dict[str, Any], roles: dict[str, Any], picture: Picture, inside: bool, who: Hashable, depth: int
    ) -> None:
        node = roles["points"]
        if "joints_vis" in record:
            self.facts.usual_layouts, self.facts.stills = ("mpii16",), True
        elif "category_id" in record or "box" in roles:
            self.facts.usual_layouts = ("coco17",)
        if isinstance(node, list) and len(node) == 1:
            node = node[0]
        if isinstance(node, dict) and [*map(key_role, node)] == ["points"]:  # MediaPipe's message, as a dictionary
            (node,) = node.values()
        drawn = "width" in roles and not self.facts.fps  # an editor's canvas holds people, not frames
        points = read_points(node, self.facts)
        if points and drawn and points.values.shape in _RUN_TOGETHER and not points.names:
            for person in np.split(points.values, len(points.values) // 18):
                self.out.add(picture, Points(person))
        elif points:
            extras = hands_and_feet(roles.get("left_hand"), roles.get("right_hand"), roles.get("feet"))
            self.out.add(picture, with_scores(points, roles.get("scores"), self.facts), who, extras)
        elif isinstance(node, list) and node and isinstance(node[0], int | float):
            raise InputError(f"too few landmarks: a person has only {len(node)} numbers")
        else:
            self.visit(node, picture, inside or drawn or not node, who, depth)

    def _mapping(self, record: dict[str, Any], picture: Picture, inside: bool, who: Hashable, depth: int) -> None:
        """Keys that are the names of poses, frames or people."""
        children = {
            key: value
            for key, value in record.items()
            if key_role(key) in (None, "who")
            and not _OTHER_PARTS.intersection(words(key)[-2:] if inside else ())
            and (isinstance(value, list | dict) or (value is None and any(map(str.isdigit, key))))
        }
        if inside and not children:
            self.out.register(picture)
        for key, value in children.items():
            is_track = len(children) > 1 and isinstance(value, list) and value[1:] and _is_timed(value[0])
            if inside or is_track or words(key)[:1] in (("person",), ("track",)):
                self.visit(value, picture, inside, key if len(children) > 1 or not inside else who, depth)
            elif len(children) == 1 and not any(map(str.isdigit, key)) and isinstance(value, list):
                self.visit(value, picture, False, who, depth)
            else:
                self.visit(value, Picture(key, size=picture.size), True, who, depth)

    def _subsets(self, record: dict[str, Any], picture: Picture, hands: Any = None) -> None:
        """DWPose's raw result: one pool of points, and each person's 18 places in it. All left hands come first."""
        pool, subsets = numbers(record["candidate"]), numbers(record["subset"])
        self.out.register(picture)
        if not subsets.size:
            return
        if pool.ndim != 2 or min(pool.shape) < 2 or subsets.ndim != 2 or not (subsets[:, :18] < len(pool)).all():
            raise InputError('"subset" does not index the points in "candidate"')
        count = len(subsets)
        hands = hands if isinstance(hands, list) and len(hands) == 2 * count else [None] * (2 * count)
        for person, places in enumerate(subsets[:, :18].clip(min=-1).astype(int)):
            points = Points(np.where(places[:, None] < 0, np.nan, pool[places, :3]))
            self.out.add(picture, points, None, hands_and_feet(hands[person], hands[count + person], None))

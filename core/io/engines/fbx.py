"""The nodes and takes of a binary FBX file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ...body import rotations
from ...rigs.keys import euler
from ...storage import signed
from .fbx_records import FbxFile, FbxRecord, encoded
from .nodes import EngineClip, NodeTrack, NodeTree

_ORDERS = ("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX", "XYZ")  # the last is "spheric"
_TICKS, _NEW_TICKS = 46_186_158_000, 141_120_000  # in a second; FBX 2020 can use the second kind
_TIME_MODES = {120: 1, 100: 2, 60: 3, 50: 4, 48: 5, 30: 6, 25: 10, 24: 11}
_CUSTOM_RATE = 14
_ANIMATION = ("AnimationStack", "AnimationLayer", "AnimationCurveNode", "AnimationCurve")
_LINEAR = 0x6104  # a key's flags: linear, with the usual bits for automatic tangents
_THIRDS = 9.419963346924634e-30  # two default tangent weights, packed into a float's bits
_NAME_END = "\x00\x01"


class _Pivots:
    """All that makes a node's transform besides its translation, rotation and scale."""

    def __init__(self, model: FbxRecord) -> None:
        values = model.properties()

        def vector(name: str, default: float = 0.0) -> np.ndarray:
            return np.array(values.get(name, [default] * 3), float)

        is_active = bool(values.get("RotationActive", [0])[0])
        self.order = _ORDERS[values.get("RotationOrder", [0])[0] * is_active]
        self.pre, self.post = (
            euler.to_matrix(np.radians(vector(name)) * is_active, "XYZ") for name in ("PreRotation", "PostRotation")
        )
        self.before = vector("RotationOffset") + vector("RotationPivot")
        self.between = vector("ScalingOffset") + vector("ScalingPivot") - vector("RotationPivot")
        self.after, self.angles = vector("ScalingPivot"), np.radians(vector("Lcl Rotation"))
        rotation = (self.pre @ euler.to_matrix(self.angles, self.order) @ self.post.T)[None]
        scale = vector("Lcl Scaling", 1.0)[None]
        self.default = NodeTrack(vector("Lcl Translation") + self._shift(rotation, scale), rotation, scale)

    def _shift(self, rotation: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return self.before + rotations.apply(rotation, self.between - scale * self.after)

    def channels(self, track: NodeTrack) -> dict[str, np.ndarray]:
        angles = euler.from_matrix(self.pre.T @ track.rotation @ self.post, self.order)
        has_pivots = self.between.any() or self.after.any()
        return {
            "Lcl Translation": track.translation
            - (self._shift(track.rotation, track.scale) if has_pivots else self.before),
            "Lcl Rotation": np.degrees(euler.continuous(angles, self.order, self.angles)),
            "Lcl Scaling": track.scale,
        }


class Fbx:
    def __init__(self, path: Path) -> None:
        self._file = FbxFile.parse(path.read_bytes())
        self._objects, self._connections = (self._file.root.first(name) for name in ("Objects", "Connections"))
        self._models = self._objects.all("Model")
        used = {each[0] for each in self._objects.children if each.raw}
        self._ids = (np.int64(number) for number in count(1_000_000_000) if number not in used)

    @property
    def tree(self) -> NodeTree:
        place = {model[0]: number for number, model in enumerate(self._models)}
        parents = {c[1]: place[c[2]] for c in self._connections.children if c[0] == "OO" and c[2] in place}
        return NodeTree(
            [*map(_name, self._models)],
            [parents.get(model[0], -1) for model in self._models],
            NodeTrack(*map(np.concatenate, zip(*(_Pivots(model).default for model in self._models), strict=True))),
            [model[2] == "Mesh" for model in self._models],
        )

    @property
    def joints(self) -> set[int]:
        return {number for number, model in enumerate(self._models) if model[2] in ("Root", "Limb", "LimbNode")}

    @property
    def clip_names(self) -> list[str]:
        return [*map(_name, self._objects.all("AnimationStack"))]

    def drop_clips(self) -> None:
        gone = {each[0] for each in self._objects.children if each.name in _ANIMATION}
        self._objects.children = [each for each in self._objects.children if each.name not in _ANIMATION]
        self._connections.children = [c for c in self._connections.children if c[1] not in gone and c[2] not in gone]
        self._file.root.first("Takes").children = []

    def embed(self, pictures: Mapping[str, Path]) -> None:
        """Take in the textures that the file only names, given the paths for these file names."""
        for video in self._objects.all("Video"):
            named = [PureWindowsPath(row[0]).name for row in video.all("RelativeFilename") + video.all("Filename")]
            is_empty = not any(len(raw) > len(encoded(b"")) for row in video.all("Content") for raw in row.raw)
            if is_empty and (path := next((pictures[name] for name in named if name in pictures), None)):
                video.first("Content").raw = [encoded(path.read_bytes())]

    def add_clip(self, clip: EngineClip) -> None:
        ticks = np.rint(clip.frames / clip.fps * self._ticks()).astype(np.int64)
        stack = self._add("AnimationStack", clip.name + _NAME_END + "AnimStack")
        for name, tick in zip(
            ("LocalStart", "LocalStop", "ReferenceStart", "ReferenceStop"), ticks[[0, -1] * 2], strict=True
        ):
            stack.set_property(name, "KTime", "Time", "", tick)
        layer = self._add("AnimationLayer", clip.name + _NAME_END + "AnimLayer", stack)
        for number, track in clip.tracks.items():
            for name, values in _Pivots(self._models[number]).channels(track).items():
                self._animate(layer, self._models[number], name, dict(zip("XYZ", values.T, strict=True)), ticks)
        for number, shapes in clip.shapes.items():
            for channel in self._shape_channels(self._models[number]):
                if (weights := shapes.get(_name(channel))) is not None:
                    self._animate(layer, channel, "DeformPercent", {"DeformPercent": 100 * weights}, ticks)
        self._make_current(clip, ticks[0], ticks[-1])

    def to_bytes(self) -> bytes:
        definitions = self._file.root.first("Definitions")
        counts, kinds = (
            Counter(each.name for each in self._objects.children),
            {k[0]: k for k in definitions.all("ObjectType")},
        )
        for name in _ANIMATION:
            if name not in kinds:
                definitions.children.append(kinds.setdefault(name, FbxRecord.of("ObjectType", name)))
            kinds[name].first("Count").raw = [encoded(counts[name])]
        definitions.first("Count").raw = [encoded(sum(kind.first("Count")[0] for kind in kinds.values()))]
        creator = self._file.root.first("FBXHeaderExtension").first("Creator")
        creator.raw = [encoded(signed(creator[0] if creator.raw else ""))]
        return self._file.to_bytes()

    def _ticks(self) -> int:
        flags = self._file.root.first("FBXHeaderExtension").all("OtherFlags")
        kinds = [row[0] for table in flags for row in table.all("TCDefinition")]
        return _NEW_TICKS if (kinds[0] == 0 if kinds else self._file.version >= 8000) else _TICKS

    def _add(self, kind: str, name: str, parent: FbxRecord | None = None, slot: str = "") -> FbxRecord:
        self._objects.children.append(record := FbxRecord.of(kind, next(self._ids), name, "", children=[]))
        if parent is not None:
            self._connect(record, parent, slot)
        return record

    def _connect(self, child: FbxRecord, parent: FbxRecord, slot: str) -> None:
        ends = np.int64(child[0]), np.int64(parent[0])
        self._connections.children.append(
            FbxRecord.of("C", "OP", *ends, slot) if slot else FbxRecord.of("C", "OO", *ends)
        )

    def _animate(
        self, layer: FbxRecord, owner: FbxRecord, slot: str, parts: Mapping[str, np.ndarray], ticks: np.ndarray
    ) -> None:
        node = self._add(
            "AnimationCurveNode", (slot[4] if slot.startswith("Lcl") else slot) + _NAME_END + "AnimCurveNode", layer
        )
        self._connect(node, owner, slot)
        if slot not in owner.properties() and slot.startswith("Lcl"):
            owner.set_property(slot, slot, "", "A+", *[float(slot == "Lcl Scaling")] * 3)
        for part, values in parts.items():
            times = np.unique(ticks[[0, -1]]) if len(values) == 1 else ticks
            node.set_property(f"d|{part}", "Number", "", "A", float(values[0]))
            fields: dict[str, Any] = {
                "Default": float(values[0]),
                "KeyVer": 4008,
                "KeyTime": times,
                "KeyValueFloat": np.broadcast_to(values, times.shape).astype(np.float32),
                "KeyAttrFlags": np.array([_LINEAR], np.int32),
                "KeyAttrDataFloat": np.array([0, 0, _THIRDS, 0], np.float32),
                "KeyAttrRefCount": np.array([len(times)], np.int32),
            }
            curve = self._add("AnimationCurve", _NAME_END + "AnimCurve", node, f"d|{part}")
            curve.children = [FbxRecord.of(name, value) for name, value in fields.items()]

    def _shape_channels(self, model: FbxRecord) -> list[FbxRecord]:
        """They hang from the blend shape deformer of a model's geometry."""
        holders = {model[0]}
        for _ in range(3):
            holders = {c[1] for c in self._connections.children if c[0] == "OO" and c[2] in holders}
        return [each for each in self._objects.all("Deformer") if each[0] in holders and each[2] == "BlendShapeChannel"]

    def _make_current(self, clip: EngineClip, start: np.int64, stop: np.int64) -> None:
        root = self._file.root
        settings, takes = root.first("GlobalSettings"), root.first("Takes")
        mode = (
            _TIME_MODES.get(round(clip.fps), _CUSTOM_RATE) if abs(clip.fps - round(clip.fps)) < 1e-4 else _CUSTOM_RATE
        )
        settings.set_property("TimeMode", "enum", "", "", mode)
        settings.set_property("CustomFrameRate", "double", "Number", "", float(clip.fps))
        settings.set_property("TimeSpanStart", "KTime", "Time", "", start)
        settings.set_property("TimeSpanStop", "KTime", "Time", "", stop)
        for document in root.first("Documents").all("Document"):
            document.set_property("ActiveAnimStackName", "KString", "", "", clip.name)
        takes.first("Current").raw = [encoded(clip.name)]
        spans = [FbxRecord.of(name, start, stop) for name in ("LocalTime", "ReferenceTime")]
        takes.children.append(
            FbxRecord.of("Take", clip.name, children=[FbxRecord.of("FileName", f"{clip.name}.tak"), *spans])
        )


def _name(record: FbxRecord) -> str:
    return record[1].partition(_NAME_END)[0]

"""A glTF 2.0 or VRM file, as one buffer and its JSON."""

from __future__ import annotations

import json
import struct
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...body import rotations
from ...storage import signed
from .nodes import EngineClip, NodeTrack, NodeTree

_FLOAT = 5126
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_IMAGE_TYPES = {b"\x89P": "image/png", b"\xff\xd8": "image/jpeg", b"RI": "image/webp", b"\xabK": "image/ktx2"}


def _fetch(uri: str, folder: Path) -> bytes:
    return b64decode(uri.partition(",")[2]) if uri.startswith("data:") else (folder / unquote(uri)).read_bytes()


def _holders(value: Any, key: str) -> Iterator[dict[str, Any]]:
    """Every table in the JSON that has a number under this key, but for users' own extras."""
    if isinstance(value, dict):
        if isinstance(value.get(key), int):
            yield value
        value = [each for name, each in value.items() if name != "extras"]
    for each in value if isinstance(value, list) else ():
        yield from _holders(each, key)


class Gltf:
    def __init__(self, path: Path) -> None:
        content, binary = path.read_bytes(), b""
        if content.startswith(b"glTF"):
            end = 20 + struct.unpack_from("<I", content, 12)[0]
            content, binary = content[20:end], content[end + 8 :]
        self.json: dict[str, Any] = json.loads(content)
        buffers = [_fetch(b["uri"], path.parent) if "uri" in b else binary for b in self.json.pop("buffers", ())]
        self._views = [
            bytearray(buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]])
            for view in self.json.setdefault("bufferViews", [])
        ]
        for image in (image for image in self.json.get("images", ()) if "uri" in image):
            try:
                pixels = _fetch(image["uri"], path.parent)
            except OSError:
                continue  # a texture that is missing here keeps its name
            del image["uri"]
            image |= {"bufferView": self._add_view(pixels), "mimeType": _IMAGE_TYPES.get(pixels[:2], "image/png")}

    @property
    def tree(self) -> NodeTree:
        nodes = self.json.get("nodes", [])
        parents = {child: number for number, node in enumerate(nodes) for child in node.get("children", ())}
        return NodeTree(
            [node.get("name") or f"Node_{number}" for number, node in enumerate(nodes)],
            [parents.get(number, -1) for number in range(len(nodes))],
            NodeTrack(*map(np.concatenate, zip(*map(_transform, nodes), strict=True))),
            ["mesh" in node for node in nodes],
        )

    @property
    def joints(self) -> set[int]:
        return {joint for skin in self.json.get("skins", ()) for joint in skin["joints"]}

    @property
    def clip_names(self) -> list[str]:
        return [clip.get("name", "") for clip in self.json.get("animations", ())]

    def humanoid(self) -> dict[str, int]:
        """A VRM file's own table: each human bone's node."""
        extensions = self.json.get("extensions", {})
        bones = (extensions.get("VRMC_vrm") or extensions.get("VRM") or {}).get("humanoid", {}).get("humanBones", {})
        table = bones if isinstance(bones, dict) else {each.get("bone"): each for each in bones}
        return {
            name: each["node"] for name, each in table.items() if each.get("node") in range(len(self.json["nodes"]))
        }

    def drop_clips(self) -> None:
        self.json.pop("animations", None)

    def make_joint(self, node: int) -> None:
        """Add a node to the skins of the joints below it."""
        tree = self.tree
        for skin in self.json.get("skins", ()):
            if node not in skin["joints"] and skin["joints"][0] in tree.below(node):
                binds = self._floats(skin["inverseBindMatrices"])
                own = np.linalg.inv(tree.world[node]) @ tree.world[skin["joints"][0]] @ binds[0].reshape(4, 4).T
                own[3] = 0, 0, 0, 1
                skin["inverseBindMatrices"] = self._add_floats(np.vstack([binds, own.T.ravel()]), "MAT4")
                skin["joints"].append(node)
                skin["skeleton"] = node

    def add_clip(self, clip: EngineClip) -> None:
        seconds, samplers, channels = (clip.frames - clip.frames[0]) / clip.fps, list[Any](), []
        inputs = {}

        def add(node: int, path: str, values: np.ndarray, kind: str) -> None:
            times = np.unique(seconds[[0, -1]]) if len(values) == 1 else seconds
            if len(times) not in inputs:
                inputs[len(times)] = self._add_floats(times[:, None], "SCALAR", with_range=True)
            values = np.broadcast_to(values, (len(times), values.shape[1])).reshape(-1, _WIDTHS[kind])
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": inputs[len(times)], "output": self._add_floats(values, kind)})

        for number, track in clip.tracks.items():
            if "matrix" in (node := self.json["nodes"][number]):
                # A node that is animated must have its transform in parts.
                own = _transform(node)
                del node["matrix"]
                parts = own.translation, _xyzw(own.rotation), own.scale
                node |= {name: part[0].tolist() for name, part in zip(NodeTrack._fields, parts, strict=True)}
            add(number, "translation", track.translation, "VEC3")
            add(number, "rotation", _xyzw(track.rotation), "VEC4")
            add(number, "scale", track.scale, "VEC3")
        for number, shapes in clip.shapes.items():
            mesh = self.json["meshes"][self.json["nodes"][number]["mesh"]]
            if names := mesh.get("extras", {}).get("targetNames"):
                add(number, "weights", np.column_stack([shapes.get(name, 0 * seconds) for name in names]), "SCALAR")
        self.json.setdefault("animations", []).append({"name": clip.name, "samplers": samplers, "channels": channels})

    def to_bytes(self) -> bytes:
        """As a .glb, without the data that nothing uses any more."""
        self._mend()
        content, binary = json.loads(json.dumps(self.json)), bytearray()
        asset = content.pop("asset", {})
        content = {"asset": {"generator": signed(asset.pop("generator", "")), **asset}, **content}
        users = [(table, key) for table, key in self._accessor_users(content)]
        content["accessors"] = _renumbered(content.get("accessors", []), users)
        views = [*zip(content.pop("bufferViews"), self._views, strict=True)]
        views = _renumbered(views, [(table, "bufferView") for table in _holders(content, "bufferView")])
        for view, data in views:
            view |= {"buffer": 0, "byteOffset": len(binary), "byteLength": len(data)}
            binary += data + bytes(-len(data) % 4)
        content |= {"bufferViews": [view for view, _ in views], "buffers": [{"byteLength": len(binary)}]}
        text = json.dumps(content, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        start = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON")
        return start + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary

    @staticmethod
    def _accessor_users(content: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
        for key in ("indices", "inverseBindMatrices", "input", "output"):
            parts = [content.get(name) for name in ("meshes", "skins", "animations")]
            yield from ((table, key) for table in _holders(parts, key))
        primitives = [each for mesh in content.get("meshes", ()) for each in mesh["primitives"]]
        tables = [table for each in primitives for table in (each["attributes"], *each.get("targets", ()))]
        instances = [node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}) for node in content["nodes"]]
        yield from (
            (table, key) for table in tables + [each.get("attributes", {}) for each in instances] for key in table
        )

    def _mend(self) -> None:
        """Two slips of common exporters, which strict loaders refuse: strides outside vertices, and loose weights."""
        accessors, views = self.json.get("accessors", []), self.json["bufferViews"]
        for table, key in self._accessor_users(self.json):
            accessor = accessors[table[key]]
            if accessor["componentType"] != _FLOAT or "bufferView" not in accessor or "sparse" in accessor:
                continue
            if key in ("inverseBindMatrices", "input", "output") and "byteStride" in views[accessor["bufferView"]]:
                table[key] = self._add_floats(self._floats(table[key]), accessor["type"], with_range=key == "input")
            elif key == "WEIGHTS_0" and "WEIGHTS_1" not in table:
                weights = self._floats(table[key])
                weights /= np.where((sums := weights.sum(1, keepdims=True)) > 0, sums, 1)
                accessor |= {end: getattr(weights, end)(0).tolist() for end in ("min", "max") if end in accessor}

    def _floats(self, number: int) -> np.ndarray:
        """An accessor's rows, as a view of the file's own bytes."""
        accessor = self.json["accessors"][number]
        view, width = accessor["bufferView"], _WIDTHS[accessor["type"]]
        strides = self.json["bufferViews"][view].get("byteStride", 4 * width), 4
        return np.ndarray((accessor["count"], width), "<f4", self._views[view], accessor.get("byteOffset", 0), strides)

    def _add_view(self, data: bytes) -> int:
        self.json["bufferViews"].append({})
        self._views.append(bytearray(data))
        return len(self._views) - 1

    def _add_floats(self, rows: np.ndarray, kind: str, with_range: bool = False) -> int:
        rows = rows.astype("<f4")
        accessor = {
            "bufferView": self._add_view(rows.tobytes()),
            "componentType": _FLOAT,
            "count": len(rows),
            "type": kind,
        }
        accessor |= {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()} if with_range else {}
        self.json.setdefault("accessors", []).append(accessor)
        return len(self.json["accessors"]) - 1


def _renumbered(items: list[Any], users: list[tuple[dict[str, Any], str]]) -> list[Any]:
    """The items that are used, with their users pointed at their new places."""
    places = {old: new for new, old in enumerate(sorted({table[key] for table, key in users}))}
    for table, key in users:
        table[key] = places[table[key]]
    return [items[old] for old in places]


def _transform(node: dict[str, Any]) -> NodeTrack:
    if "matrix" in node:
        return NodeTrack.of(np.reshape(node["matrix"], (1, 4, 4)).swapaxes(1, 2).astype(float))
    wxyz = rotations.normalised(np.roll(np.array([node.get("rotation", (0, 0, 0, 1))], float), 1))
    translation, scale = (
        np.array([node.get(*part)], float) for part in (("translation", (0, 0, 0)), ("scale", (1, 1, 1)))
    )
    return NodeTrack(translation, rotations.to_matrix(wxyz), scale)


def _xyzw(matrices: np.ndarray) -> np.ndarray:
    return np.roll(rotations.continuous(rotations.from_matrix(matrices)), -1, 1)

"""An FBX or glTF file with a character in it, and which of its nodes each of Blender's bones and objects is.

It is the rig's own file where that has the output's format, and otherwise what Blender exports of the rest pose. Either
way the clips are added to it afterwards, so that nothing else about the character changes.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.io.engines.fbx import Fbx
from ...core.io.engines.gltf import Gltf
from ...core.io.engines.nodes import EngineClip, NodeTree
from ..paths import file_of
from .files import export_at_rest
from .sampling import Part, Samples, override, sample


@dataclass(frozen=True)
class EngineFile:
    content: Fbx | Gltf
    tree: NodeTree
    nodes: Mapping[Part, int]
    defaults: Samples
    """Blender's scene in the state that the nodes' own transforms give."""
    to_file: np.ndarray
    """(4, 4) from Blender's world."""

    @classmethod
    def matched(cls, content: Fbx | Gltf, defaults: Samples) -> EngineFile | None:
        """None unless the file's joints are where Blender has the bones."""
        tree, nodes = content.tree, dict[Part, int]()
        for obj in dict.fromkeys(obj for obj, _ in defaults.matrices):
            own = [node for node in tree.order if tree.names[node] == obj.name and node not in nodes.values()]
            own = [node for node in own if tree.is_mesh[node] == (obj.type == "MESH")]
            # An armature may share its name with one of its bones.
            if len(own) > (obj.type == "ARMATURE" and obj.name in obj.data.bones):
                nodes[obj, ""] = own[0]
            if obj.type == "ARMATURE":
                scope = tree.below(nodes.get((obj, ""), -1))
                named = {tree.names[node]: node for node in sorted(scope, key=content.joints.__contains__)}
                nodes |= {part: named[part[1]] for part in defaults.matrices if part[0] == obj and part[1] in named}
        places = {node: defaults.matrices[part][0, :3, 3].astype(float) for part, node in nodes.items() if part[1]}
        to_file = tree.alignment(places) if len(places) > 3 else None
        return None if to_file is None else cls(content, tree, nodes, defaults, to_file)

    def add(self, samples: Samples) -> None:
        from_file, moves = np.linalg.inv(self.to_file), {}
        for (obj, bone), node in self.nodes.items():
            # A skinned mesh goes where its joints take it.
            if (obj, bone) in samples.matrices and not any(each.type == "ARMATURE" for each in obj.modifiers):
                start = np.linalg.pinv(self.defaults.matrices[obj, bone][0].astype(float)) @ from_file
                moves[node] = (self.to_file, samples.matrices[obj, bone], start)
        bones = {node for (_, bone), node in self.nodes.items() if bone and node in moves}
        shapes = {self.nodes[obj, ""]: each for obj, each in samples.shapes.items() if (obj, "") in self.nodes}
        taken = self.content.clip_names
        name = next(
            n for n in (samples.name, *(f"{samples.name}.{n + 1:03}" for n in range(len(taken)))) if n not in taken
        )
        self.content.add_clip(EngineClip(name, samples.frames, samples.fps, self.tree.tracks(moves, bones), shapes))


def read_source(rig: Path) -> Fbx | Gltf:
    return Fbx(rig) if rig.suffix.lower() == ".fbx" else Gltf(rig)


def from_source(content: Fbx | Gltf, obj: Any) -> EngineFile | None:
    """While the rig is still as it was imported. None if the file holds other characters, or cannot be followed."""
    if sum(each.type == "ARMATURE" for each in bpy.context.scene.objects) > 1:
        return None
    if isinstance(content, Fbx):
        paths = [file_of(image) for image in bpy.data.images if not image.packed_file]
        content.embed({path.name: path for path in paths if path.is_file()})
    file = EngineFile.matched(content, defaults := sample("", [obj], None))
    return file if file and all(part in file.nodes for part in defaults.matrices if part[1]) else None


def from_blender(suffix: str, objects: Sequence[Any], deform_only: bool, is_joint: bool) -> EngineFile:
    """`is_joint` says that the armature objects stand for a joint, as Unreal's root does."""
    armatures = [obj for obj in objects if obj.type == "ARMATURE"]
    with ExitStack() as undo, tempfile.TemporaryDirectory(prefix="pose-lift-") as folder:
        for obj in armatures:
            override(undo, obj.data, "pose_position", "REST")
        bpy.context.view_layer.update()
        export_at_rest(path := Path(folder, "character" + suffix), objects, deform_only, is_joint)
        file = EngineFile.matched(read_source(path), sample("", objects, None, deform_only))
    if file is None:
        raise InputError(f"Blender's exporter does not keep the skeleton of {objects[0].name}; is its scale uneven?")
    for obj in armatures if is_joint else ():
        if isinstance(file.content, Gltf) and (obj, "") in file.nodes:
            file.content.make_joint(file.nodes[obj, ""])
    return file

"""FBX and glTF files as readers other than Blender's see them. As a script it describes one FBX file, with ufbx."""

import json
import os
import shutil
import subprocess
import sys

_VALIDATE = """
require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
  .then(report => console.log(JSON.stringify(report.issues.messages.filter(each => each.severity == 0))))
"""


def read_fbx(path):
    """In a process of its own, because ufbx's bindings crash as they free a scene."""
    import pytest

    pytest.importorskip("ufbx")
    return json.loads(subprocess.run([sys.executable, __file__, path], capture_output=True, check=True).stdout)


def read_glb(path):
    content = path.read_bytes()
    return json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])


def khronos_errors(path):
    import pytest

    node = shutil.which("node")
    if not node or subprocess.run([node, "-e", 'require("gltf-validator")'], capture_output=True).returncode:
        pytest.skip("install Node.js and gltf-validator, and put its node_modules on NODE_PATH")
    return json.loads(subprocess.run([node, "-e", _VALIDATE, path], capture_output=True, check=True).stdout)


def _numbers(transform):
    return [[*transform.translation], [*transform.rotation], [*transform.scale]]


if __name__ == "__main__":
    import ufbx

    # Everything stays referred to until the end, because the bindings hand out objects that they have freed.
    scene = ufbx.load_file(sys.argv[1])
    lists = scene.nodes, scene.anim_stacks
    nodes, stacks = map(list, lists)
    parents, anims, settings = [node.parent for node in nodes], [stack.anim for stack in stacks], scene.settings
    described = {"nodes": {}, "clips": {}, "fps": settings.frames_per_second, "metres": settings.unit_meters}
    for node, parent in zip(nodes[1:], parents[1:], strict=True):
        described["nodes"][node.name] = [parent.name, int(node.attrib_type), _numbers(node.local_transform)]
    for stack, anim in zip(stacks, anims, strict=True):
        end = {node.name: _numbers(ufbx.evaluate_transform(anim, node, stack.time_end)) for node in nodes[1:]}
        described["clips"][stack.name] = {"seconds": stack.time_end - stack.time_begin, "end": end}
    print(json.dumps(described), flush=True)
    os._exit(0)

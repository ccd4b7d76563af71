"""What `interfaces` times: each feature as a user would call it, on the inputs of `workloads`."""

from __future__ import annotations

from dataclasses import dataclass

from ..core.methods.registry import METHODS

_MOST_FILES = 10_000
"""Making and deleting a larger folder can take the disk many minutes."""


@dataclass(frozen=True)
class Feature:
    inputs: tuple[str, ...]
    api: str = ""
    arguments: str = ""
    panel: str = ""
    most_frames: int = 1_000_000
    least_frames: int = 1


def _reading(name: str) -> Feature:
    """The command line cannot read without solving."""
    return Feature(
        (name,),
        api=f"api.read_people({name!r}, api.ReadOptions(image_size=(1920, 1080))).person()",
        panel=f"ops.import_landmarks(filepath={name!r})",
        most_frames=Feature.most_frames if "." in name else _MOST_FILES,
    )


def _lifting(method: str, stills: bool = False) -> Feature:
    """The panel keys what it lifts."""
    options = f"api.LiftOptions(api.ReadOptions(stills={stills}), method={method!r})"
    return Feature(
        ("landmarks.csv",),
        api=f"api.lift('landmarks.csv', {options}).save('out.csv')",
        arguments=f"lift landmarks.csv -o out.csv --method {method}{' --stills' * stills}",
        panel=f"""
bpy.context.scene.pose_lift.method = {method!r}
bpy.context.scene.pose_lift_animation.rows = {"STILLS" if stills else "AUTO"!r}
ops.add_mannequin()
ops.key_file(filepath='landmarks.csv')""",
    )


def _keying(source: str, flags: str = "", lift: str = "", keys: str = "", panel: str = "", **limits: int) -> Feature:
    """On the mannequin. `flags` may name further inputs, and `panel` is run with the clip's settings at hand."""
    return Feature(
        (source, *(word for word in flags.split() if "." in word)),
        api=f"api.key(api.lift({source!r}, api.LiftOptions({lift})), 'out.blend', None, api.KeyOptions({keys}))",
        arguments=f"key {source} -o out.blend {flags}",
        panel=f"""
ops.add_mannequin()
settings, key = bpy.context.scene.pose_lift_animation, lambda: ops.key_file(filepath={source!r})
{panel or "key()"}""",
        **limits,
    )


def _export(suffix: str, rig: str = "") -> Feature:
    return Feature(
        ("landmarks.csv", *filter(None, [rig])),
        api=f"api.key(api.lift('landmarks.csv'), 'out.{suffix}', {rig!r})",
        arguments=f"key landmarks.csv -o out.{suffix}" + f" --rig {rig}" * bool(rig),
    )


FEATURES = {
    "Start": Feature((), api="pass", arguments="--help", panel="pass", most_frames=1),
    "Read the landmarks CSV": _reading("landmarks.csv"),
    "Read an OpenPose folder": _reading("openpose"),
    "Read AlphaPose JSON, two people": _reading("alphapose.json"),
    "Read MediaPipe JSON": _reading("mediapipe.json"),
    "Read a long CSV": _reading("long.csv"),
    "Read a NumPy array": _reading("points.npy"),
    "Lift stills": _lifting("network", stills=True),
    **{f"Lift with `{method}`": _lifting(method) for method in METHODS},
    "Key the mannequin": _keying("landmarks.csv"),
    "Key a routine": _keying("front.csv"),
    "… on the floor": _keying("floor.csv"),
    "… with fingers": _keying("fingers.csv"),
    "… with an edit in every 250 frames": _keying(
        "front.csv",
        "--edits edits.json",
        "edits_file=Path('edits.json')",
        panel="key(); ops.load_edits(filepath='edits.json')",
    ),
    "… from two cameras": _keying(
        "front.csv",
        "--view side.csv",
        "views=(api.View('side.csv'),)",
        panel="ops.add_file_view(filepath=os.path.abspath('side.csv')); key()",
        least_frames=100,
    ),
    "… as a loop": _keying(
        "front.csv", "--loop", keys="loop=True", panel="settings.loop = True; key()", least_frames=30
    ),
    "Key Rigify": Feature(
        ("landmarks.csv", "rigify.blend"),
        api="api.key(api.lift('landmarks.csv'), 'out.blend', 'rigify.blend')",
        arguments="key landmarks.csv -o out.blend --rig rigify.blend",
        panel="""
bpy.ops.wm.open_mainfile(filepath=os.path.abspath('rigify.blend'))
ops.key_file(filepath='landmarks.csv')""",
    ),
    "Export glTF": _export("glb"),
    "Export FBX": _export("fbx"),
    "Export Rigify as glTF": _export("glb", "rigify.blend"),
    "Build a library": Feature(
        ("mocap",),
        arguments="library build mocap -o library.npz",
        panel="ops.library_from_folder(directory='mocap', output=os.path.abspath('library.npz'))",
    ),
    "Detect and lift": Feature(
        ("film.mp4",),
        api="api.lift('film.mp4').save('out.csv')",
        arguments="lift film.mp4 -o out.csv",
        panel="""
ops.add_mannequin()
ops.load_reference(filepath=os.path.abspath('film.mp4'))
ops.detect_keys(frame_end=1_000_000)""",
        most_frames=1000,
    ),
}

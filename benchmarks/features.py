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
    "Key the mannequin": Feature(
        ("landmarks.csv",),
        api="api.key(api.lift('landmarks.csv'), 'out.blend')",
        arguments="key landmarks.csv -o out.blend",
    ),
    "Retarget and key Rigify": Feature(
        ("landmarks.csv", "rigify.blend"),
        api="api.key(api.lift('landmarks.csv'), 'out.blend', 'rigify.blend')",
        arguments="key landmarks.csv -o out.blend --rig rigify.blend",
        panel="""
bpy.ops.wm.open_mainfile(filepath=os.path.abspath('rigify.blend'))
ops.key_file(filepath='landmarks.csv')""",
    ),
    "Export glTF": Feature(("landmarks.csv",), arguments="key landmarks.csv -o out.glb"),
    "Export FBX": Feature(("landmarks.csv",), arguments="key landmarks.csv -o out.fbx"),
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

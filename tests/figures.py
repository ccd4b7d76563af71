"""Pictures and videos that the detection tests make for themselves."""

import numpy as np
import pytest

BACKGROUND = (205, 200, 190)


def write_video(path, pictures, rate=30, degrees=0, times=None, mirrored=False):
    """`degrees` is the anticlockwise turn that a player is to give it, and `times` are in frames."""
    av = pytest.importorskip("av")
    with av.open(str(path), "w") as video:
        height, width = pictures[0].shape[:2]
        codec, options = ("mpeg4", {}) if path.suffix == ".avi" else ("h264", {"crf": "16"})
        stream = video.add_stream(codec, rate, {"g": "12", **options})
        stream.codec_context.width, stream.codec_context.height = width, height
        if degrees or mirrored:
            stream.set_display_rotation(degrees, hflip=mirrored)
        for time, picture in zip(times or range(len(pictures)), pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture))
            frame.pts = time
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def render_mannequin(motion, folder, side=320):
    """For each pose: a picture, the limb joints in it (12, 2), and those joints in camera space (12, 3)."""
    from PIL import Image

    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
    from pose_lift.training import renders

    rig = add_mannequin()
    lens, handle = renders.prepare_scene(side), rig_handle(rig)
    bones, camera, results = renders.true_bones(handle), None, []
    for frame in range(len(motion)):
        handle.apply(motion[frame])
        joints = renders.joints_of(rig, bones)
        camera = camera or renders.aim(lens, joints, azimuth=35, elevation=8, distance=2.5, fill=0.8)
        picture = renders.render_over(Image.new("RGB", (1, 1), BACKGROUND), folder / "render.tga")
        results.append((np.asarray(picture), camera.project(joints[None, :12])[0], camera.view(joints[None, :12])[0]))
    return results


def pasted(size, *placed):
    """A canvas of this width and height with each (picture, left, top) on it."""
    canvas = np.full((size[1], size[0], 3), BACKGROUND, np.uint8)
    for picture, left, top in placed:
        area = canvas[top : top + picture.shape[0], left : left + picture.shape[1]]
        area[:] = np.where((picture != BACKGROUND).any(-1, keepdims=True), picture, area)
    return canvas

"""One known clip, written as each tool would write it."""

import io
import json

import numpy as np
from poses import photograph, stepping

from pose_lift.core.body.vocabulary import LANDMARK_NAMES, both_sides

FRAMES = 6
SIZE = (1920, 1080)
TRUTH = photograph(stepping(FRAMES), LANDMARK_NAMES)[0]
LIMBS = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")


def paired(*parts):
    return [f"{side}_{part}" for part in parts for side in ("left", "right")]


def chain(side, parts):
    return [f"{side}_{part}" for part in parts.split()]


# The orders are typed from the tools' documents, not taken from the presets, so that they check those.
ARMS = chain("right", "shoulder elbow wrist") + chain("left", "shoulder elbow wrist")
LEGS = chain("right", "hip knee ankle") + chain("left", "hip knee ankle")
FACE = ["right_eye", "left_eye", "right_ear", "left_ear"]
FEET = list(both_sides("big_toe", "small_toe", "heel"))
COCO = ["nose", *paired("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")]
COCO18 = ["nose", "shoulder_centre", *ARMS, *LEGS, *FACE]
BODY25 = ["nose", "shoulder_centre", *ARMS, "hip_centre", *LEGS, *FACE, *FEET]
BODY25B = [*COCO, "neck", "head_top", *FEET]
HALPE = [*COCO, "head_top", "neck", "hip_centre", *paired("big_toe", "small_toe", "heel")]
H36M = ["hip_centre", *LEGS, "pelvis", "shoulder_centre", "nose", "head_top", *ARMS[3:], *ARMS[:3]]
MPII = [*LEGS[2::-1], *LEGS[3:], "hip_centre", "shoulder_centre", "neck", "head_top", *ARMS[2::-1], *ARMS[3:]]
MEDIAPIPE = ["nose", *["left_eye"] * 3, *["right_eye"] * 3, *paired("ear"), "nose", "nose"]
MEDIAPIPE += paired("shoulder", "elbow", "wrist", "pinky", "index", "thumb", "hip", "knee", "ankle", "heel", "big_toe")


def points(order, *more, scale=1):
    """(F, N, 2 + constants)."""
    xy = TRUTH.points[:, [LANDMARK_NAMES.index(name) for name in order]] / scale
    return np.dstack([xy, *(np.full(xy.shape[:2], value) for value in more)]).round(6)


def flat(order, *more):
    return points(order, *more).reshape(FRAMES, -1).tolist()


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [*header, *rows])


def numbered(rows):
    return [[frame, *row] for frame, row in enumerate(rows)]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def openpose(*people, key="pose_keypoints_2d"):
    return {"version": 1.3, "people": [{"person_id": [-1], key: np.ravel(each).tolist()} for each in people]}


def own_csv():
    header = ["frame", *(f"{name}_{axis}" for name in LIMBS for axis in "xy")]
    return table([header], numbered(points(LIMBS).round(2).reshape(FRAMES, -1).tolist()))


def _sources():
    pipe = points(MEDIAPIPE, -0.2, 0.9, scale=SIZE)
    records = [[dict(zip(("x", "y", "z", "visibility"), p, strict=True)) for p in row] for row in pipe.tolist()]
    coco, named = points(COCO, 0.9), [dict(zip(COCO, row, strict=True)) for row in records_of(COCO)]
    columns = [f"{name}.{part}" for name in COCO for part in ("x", "y", "score")]
    stacked = [["bodyparts", *np.repeat(COCO, 3)], ["coords", *["x", "y", "likelihood"] * 17]]
    yield "own.csv", own_csv()
    yield "openpose", {f"a_{k:012}_keypoints.json": openpose(row) for k, row in enumerate(flat(BODY25, 0.8))}
    yield "body25b", {f"cam01.{k + 7}.json": openpose(row) for k, row in enumerate(flat(BODY25B, 0.8))}
    yield "old_keys", {f"{k}.json": openpose(row, key="pose_keypoints") for k, row in enumerate(flat(COCO18, 0.8))}
    yield "cmu", {f"{k}.json": {"bodies": [{"joints": row}]} for k, row in enumerate(flat(COCO18, 0.8))}
    canvas = {"canvas_width": SIZE[0], "canvas_height": SIZE[1]}
    yield "comfy.json", [openpose(row) | canvas for row in points(COCO18, 1, scale=SIZE)]
    subset = [list(range(18))]
    yield "dwpose.json", [{"bodies": {"candidate": row, "subset": subset}} for row in points(COCO18).tolist()]
    alpha = [{"image_id": f"{k + 7}.jpg", "keypoints": row, "idx": [0.0]} for k, row in enumerate(flat(HALPE, 0.8))]
    yield "alphapose.json", alpha[::-1]
    yield "results.json", [{"image_id": k, "category_id": 1, "keypoints": row} for k, row in enumerate(flat(COCO, 2))]
    yield (
        "coco.json",
        {
            "images": [{"id": k, "file_name": f"{k:06}.jpg", "width": 1920, "height": 1080} for k in range(FRAMES)],
            "annotations": [{"image_id": k, "category_id": 1, "keypoints": row} for k, row in enumerate(flat(MPII, 2))],
            "categories": [{"id": 1, "name": "person", "keypoints": MPII}],
        },
    )
    mpii = points(MPII).tolist()
    yield "mpii.json", [{"image": f"{k}.jpg", "joints": row, "joints_vis": [1] * 16} for k, row in enumerate(mpii)]
    instances = [[{"keypoints": row, "keypoint_scores": [1.04] * 26}] for row in points(HALPE).tolist()]
    yield (
        "mmpose.json",
        {
            "meta_info": {"keypoint_id2name": dict(enumerate(HALPE))},
            "instance_info": [{"frame_id": k + 1, "instances": row} for k, row in enumerate(instances)],
        },
    )
    yield "mediapipe.json", [{"frame": k, "landmarks": row} for k, row in enumerate(records)]
    some = [[{"id": n, **row[n]} for n in (0, *range(11, 17), *range(23, 29))] for row in records]
    yield "some_ids.json", [{"frame": 2 * k, "landmarks": row} for k, row in enumerate(some)]
    yield "nested.json", records
    yield "tasks.json", {"fps": 25, "frames": [{"poseLandmarks": [row], "worldLandmarks": [row]} for row in records]}
    stamped = [{"pose": "march", "timestamp_ms": 40 * k, "landmarks": row} for k, row in enumerate(records)]
    yield "stamped.json", {"file": "a.mp4", "frames": FRAMES, "resolution": SIZE, "results": stamped}
    yield "by_frame.json", {f"frame_{k}": dict(enumerate(row)) for k, row in enumerate(records)}
    yield "by_name.json", {"video": "a.mp4", "data": [{"frame_index": k, **row} for k, row in enumerate(named)]}
    yield "lines.jsonl", "".join(json.dumps({"frame": k, "pose": row}) + "\n" for k, row in enumerate(named))
    split = [dict(zip(("x", "y", "visible"), row.T.tolist(), strict=True)) for row in coco]
    yield "ultralytics.json", [[{"name": "person", "box": {"x1": 0}, "keypoints": row}] for row in split]
    yield "records.json", [dict(zip(["frame", *columns], row, strict=True)) for row in numbered(flat(COCO, 0.9))]
    wide = ["frame", *(f"{axis}{k + 1}" for k in range(33) for axis in "xyzv")]
    yield "wide.csv", table([wide], numbered(pipe.reshape(FRAMES, -1).tolist()))
    long = [[k, n, *point] for k, row in enumerate(pipe.tolist()) for n, point in enumerate(row)]
    yield "long.csv", table([["frame", "landmark_id", "x", "y", "z", "visibility"]], long)
    long = [
        [k / 25, f"PoseLandmark.{n.upper()}", *p[:2]] for k in range(FRAMES) for n, p in zip(COCO, coco[k], strict=True)
    ]
    yield "long_names.csv", table([["timestamp", "name", "x", "y"]], long)
    yield "deeplabcut.csv", table([["scorer", *["net"] * 51], *stacked], numbered(flat(COCO, 0.9)))
    two = [["scorer", *["net"] * 102], ["individuals", *["a"] * 51, *["b"] * 51], *(row + row[1:] for row in stacked)]
    yield "individuals.csv", table(two, numbered([[""] * 51 + row for row in flat(COCO, 0.9)]))
    sleap = [["track_0", k, 0.9, *row] for k, row in enumerate(flat(COCO, 0.9))]
    yield "sleap.csv", table([["track", "frame_idx", "instance.score", *columns]], sleap)
    both = [f"pose_{axis}_{k}{unit}" for unit in ("", "_px") for k in range(33) for axis in "xy"]
    rows = np.hstack([pipe[..., :2], points(MEDIAPIPE)]).reshape(FRAMES, -1).tolist()
    yield "both_units.csv", table([["video", "frame", *both]], [["a.mp4", *row] for row in numbered(rows)])
    yield "classes.csv", table([], [[f"{k}.jpg", "march", *row] for k, row in enumerate(flat(MEDIAPIPE, -40))])
    centred = points(COCO18, 0.9, scale=np.divide(SIZE, 2)) - (1, 1, 0)
    yield "centred", {f"{k}.json": openpose(row) for k, row in enumerate(centred)}
    yield "bare.csv", table([], numbered(flat(HALPE, 0.9)))
    lines = [" ".join(map(str, row.ravel())) for row in points(COCO, 0.9, scale=SIZE)]
    yield "yolo", {f"clip_{k + 8}.txt": f"0 0.5 0.5 0.2 0.8 {line} 0.93 4\n" for k, line in enumerate(lines)}
    yield "coco.npy", npy(coco.astype(np.float32))
    yield "h36m.npy", npy(points(H36M))
    yield "depth.npy", npy(points(HALPE, -0.3))
    yield "flat.npy", npy(pipe.reshape(FRAMES, -1))
    yield "people_first.npy", npy(np.stack([points(HALPE, 0.9), np.zeros((FRAMES, 26, 3))]))
    yield "channels_first.npy", npy(points(HALPE).swapaxes(1, 2))
    yield "arrays", {f"{k}.npy": npy(row) for k, row in enumerate(points(HALPE, 0.9))}
    yield "named.npz", npz(keypoints=points(LIMBS), scores=np.ones((FRAMES, 12)), names=LIMBS, fps=25)
    yield from _from_annotation_tools()
    yield from _from_phones_and_sports()


def _marks(scale=1):
    return [list(zip(COCO, row, strict=True)) for row in points(COCO, scale=scale).tolist()]


def _from_annotation_tools():
    size = {"original_width": SIZE[0], "original_height": SIZE[1]}
    values = [
        [{"x": x, "y": y, "width": 0.3, "keypointlabels": [name]} for name, (x, y) in row]
        for row in _marks(np.divide(SIZE, 100))
    ]
    box = {"type": "rectanglelabels", "value": {"x": 1, "y": 2, "width": 3, "height": 4, "rectanglelabels": ["person"]}}
    results = [[box, *({"type": "keypointlabels", "value": value, **size} for value in row[::-1])] for row in values]
    done = [[{"result": row}, {"result": results[0][:9], "was_cancelled": True}] for row in results]
    yield "studio.json", [{"data": {"img": f"/a/{k}.jpg"}, "annotations": row} for k, row in enumerate(done)]
    yield "studio_min.json", [{"img": f"{k}.jpg", "kp": [v | size for v in row]} for k, row in enumerate(values)]
    shapes = [[{"label": n, "points": [at], "group_id": None, "shape_type": "point"} for n, at in r] for r in _marks()]
    about = {"imagePath": "a.jpg", "imageWidth": SIZE[0], "imageHeight": SIZE[1]}
    yield "labelme", {f"{k}.json": {"shapes": row, **about} for k, row in enumerate(shapes)}
    tags = ["".join(f'<points label="{n}" outside="0" points="{x},{y}"/>' for n, (x, y) in row) for row in _marks()]
    hidden = '<points label="left_heel" outside="1" points="5,5"/>'
    images = "".join(f'<image name="{k}.jpg"><skeleton>{row}{hidden}</skeleton></image>' for k, row in enumerate(tags))
    yield "cvat_images.xml", f"<annotations>{images}</annotations>"
    images = "".join(f'<image name="{k}.jpg">{row}</image>' for k, row in enumerate(tags))
    yield "cvat_points.xml", f"<annotations>{images}</annotations>"
    track = "".join(f'<skeleton frame="{k}">{row}</skeleton>' for k, row in enumerate(tags))
    yield "cvat_video.xml", f'<?xml version="1.0"?>\n<annotations><track id="3">{track}</track></annotations>'
    person = {"x": 900, "y": 500, "width": 300, "height": 700, "class": "person"}
    kept = [[{"x": x, "y": y, "confidence": 0.9, "class": n} for n, (x, y) in row[2:]] for row in _marks()]
    image = {"width": SIZE[0], "height": SIZE[1]}
    yield "roboflow.json", [{"predictions": [person | {"keypoints": row}], "image": image} for row in kept]


def _from_phones_and_sports():
    bones = ("shoulder_1", "forearm", "hand", "upLeg", "leg", "foot")
    raw = ["head_joint", "neck_1_joint", "root", *(f"{name}_joint" for name in both_sides(*bones))]
    upwards = points(["nose", "shoulder_centre", "hip_centre", *LIMBS], scale=SIZE) * (1, -1) + (0, 1)
    yield (
        "vision.json",
        [{"frame": k, "joints": dict(zip(raw, r, strict=True))} for k, r in enumerate(upwards.tolist())],
    )
    people = np.full((FRAMES, 1, 6, 56), 0.05)
    people[:, 0, 2, :51] = points(COCO, 0.9, scale=SIZE)[..., [1, 0, 2]].reshape(FRAMES, -1)
    people[:, 0, 2, 51:] = 0.1, 0.3, 0.9, 0.7, 0.8
    yield "multipose.npy", npy(people)
    yield "multipose.json", people[:, 0].tolist()
    rows = [{"0": row} for row in points(COCO18[::-1], 0.9).tolist()]
    names = ["neck" if name == "shoulder_centre" else name for name in COCO18[::-1]]
    yield "skeleton.json", {"keypoints": rows, "skeleton": dict(enumerate(names))}
    names = [name.replace("ankle", "foot") for name in H36M]
    names[0], names[7:11] = "root", ["spine", "thorax", "neck_base", "head"]
    frames = [{"frame_id": k, "instances": [{"keypoints": row}]} for k, row in enumerate(points(H36M).tolist())]
    yield "h36m.json", {"meta_info": {"keypoint_id2name": dict(enumerate(names))}, "instance_info": frames}
    yield "percent.npy", npy(points(HALPE, 90, scale=np.divide(SIZE, 100)))
    yield "large_scores.npy", npy(points(HALPE, 13.5))
    yield "sports2d.trc", trc(points(LIMBS, 0))


def trc(values):
    head = ["PathFileType\t4\t(X/Y/Z)\ta.trc", "DataRate\tNumFrames\tUnits", f"30\t{FRAMES}\tm"]
    head += ["Frame#\tTime\t" + "\t\t\t".join(LIMBS), "\t\t" + "X1\tY1\tZ1\t" * 12, ""]
    rows = [[k, round(k / 30, 5), *row.ravel()] for k, row in enumerate(values)]
    return "\n".join(head) + "\n" + table([], rows).replace(",", "\t")


def records_of(order):
    return [[{"x": x, "y": y, "score": 0.9} for x, y in row] for row in points(order).tolist()]


SOURCES = dict(_sources())


def as_bytes(content):
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def write(path, content):
    """A file or, for a name with no suffix, a folder of them."""
    if path.suffix:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
    else:
        for name, each in content.items():
            write(path / name, each)
    return path

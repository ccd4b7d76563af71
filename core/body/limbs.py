"""Which landmarks go together. This imports nothing heavy, so that the panel can use it as it is enabled."""

_FEET = ("heel", "toe", "big_toe", "small_toe")
_KNUCKLES = ("thumb", "index", "middle", "pinky")
_FINGERS = ("hand_root", *(f"{finger}_{k}" for finger in ("thumb", "index", "middle", "ring", "pinky") for k in "1234"))

LEG_PARTS = ("knee", "ankle", *_FEET)
ARM_PARTS = ("shoulder", "elbow", "wrist", *_KNUCKLES, *_FINGERS)
FACE_PARTS = ("ear", "eye")
EVERYTHING = (*LEG_PARTS, "hip", *ARM_PARTS, *FACE_PARTS)
"""What detectors exchange together, by the words after the side."""

SWAPPED = {"arms": ARM_PARTS, "legs": ("hip", *LEG_PARTS), "all": EVERYTHING}
"""What a user swaps together."""

CARRIED = {
    "head": ("nose", "head_top", "left_eye", "right_eye", "left_ear", "right_ear"),
    **{
        f"{side}_{joint}": tuple(f"{side}_{part}" for part in parts)
        for side in ("left", "right")
        for joint, parts in (("wrist", (*_KNUCKLES, *_FINGERS)), ("ankle", _FEET))
    },
}
"""The small landmarks of the face, hands and feet, by the joint that they move with."""
CARRIER = {name: joint for joint, names in CARRIED.items() for name in names}

"""What a reference saves of each hand. Names, and the numbers of enum items, must keep their meaning."""

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ..properties import Reference, choices, observers

AS_SEEN = "PICTURE"
SETTINGS = ("shape", "curl", "spread")


def _shaped(hand: "HandSettings", context: bpy.types.Context) -> None:
    observers["hand"](context, hand, True)


def _adjusted(hand: "HandSettings", context: bpy.types.Context) -> None:
    observers["hand"](context, hand, False)


class HandSettings(bpy.types.PropertyGroup):
    shape: EnumProperty(
        name="Shape",
        description="What the fingers do",
        items=choices(
            (AS_SEEN, "As Seen", "The fingers follow their markers. Without any, they are left alone"),
            ("RELAXED", "Relaxed", "A hand that hangs"),
            ("FIST", "Fist", "All fingers closed, with the thumb across them"),
            ("FLAT", "Flat", "All fingers straight"),
            ("POINT", "Point", "A fist with the index finger out"),
            ("GRIP", "Grip", "Closed round a handle"),
            ("PINCH", "Pinch", "The tips of thumb and index finger together"),
        ),
        options=set(),
        update=_shaped,
    )
    curl: FloatProperty(
        name="Curl",
        description="Open the hand (-1) or close it (1)",
        min=-1,
        max=1,
        options=set(),
        update=_adjusted,
    )
    spread: FloatProperty(
        name="Spread",
        description="Bring the fingers together (-1) or apart (1)",
        min=-1,
        max=1,
        options=set(),
        update=_adjusted,
    )
    kept: IntProperty(name="Kept", description="How many fingers stayed as you posed them, at the last change")

    @property
    def is_set(self) -> bool:
        return bool(self.shape != AS_SEEN or self.curl or self.spread)


CLASSES = (HandSettings,)


def register() -> None:
    for side in ("left", "right"):
        name, description = f"{side.title()} Hand", f"The shape of the figure's own {side} hand"
        setattr(Reference, f"{side}_hand", PointerProperty(name=name, description=description, type=HandSettings))
    Reference.zoomed_hand = StringProperty(name="Zoomed Hand", description="The side whose markers were last zoomed to")


def unregister() -> None:
    for name in ("left_hand", "right_hand", "zoomed_hand"):
        delattr(Reference, name)

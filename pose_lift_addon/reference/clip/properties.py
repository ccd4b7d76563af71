"""What a reference saves of its clip. Names must keep their meaning in later releases."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ...properties import Anchor, Reference, observers


def _held(item: "ListedEdit", context: bpy.types.Context) -> None:
    observers["clip_range"](context, item)


def _chosen(clip: "ClipState", context: bpy.types.Context) -> None:
    observers["clip_edit"](context, clip)


class ListedEdit(bpy.types.PropertyGroup):
    first: IntProperty(
        name="First",
        description="The first frame on which the edit holds, in the clip's own numbers",
        options=set(),
        update=_held,
    )
    last: IntProperty(
        name="Last",
        description="The last frame on which the edit holds, in the clip's own numbers",
        options=set(),
        update=_held,
    )


class ClipState(bpy.types.PropertyGroup):
    # Blender copies all of a scene's properties whenever one changes, but never a text's.
    store: PointerProperty(name="Data", description="Holds the landmarks and poses of every frame", type=bpy.types.Text)
    source: StringProperty(name="Source", description="The file that was keyed, and which person in it")
    movie: StringProperty(name="Movie", description="What the detected file is known by, in case it is replaced")
    crop: FloatVectorProperty(name="Crop", description="The part of the movie in which the person was detected", size=4)
    searched: IntVectorProperty(
        name="Searched", description="The movie's first and last frames that were detected", size=2
    )
    edits: StringProperty(name="Edits", description="The edits of all frames, as in an edits file")
    anchors: CollectionProperty(name="Anchors", description="The objects that its pins hold on to", type=Anchor)
    listed: CollectionProperty(name="Listed Edits", description="The same edits, for the panel's list", type=ListedEdit)
    listed_index: IntProperty(
        name="Edit", description="Click an edit to go to its frame", default=-1, options=set(), update=_chosen
    )
    layout: StringProperty(name="Layout", description="Where and how the clip was keyed")
    mark: StringProperty(name="Mark", description="What the actions with the clip's keys are known by")
    probes: StringProperty(name="Probes", description="A few of those keys, by which they are found when retimed")
    retimed: FloatVectorProperty(
        name="Retimed", description="How the keys have been scaled and moved", size=2, default=(1, 0)
    )
    has_views: BoolProperty(
        name="Several Views", description="It was solved from more than the landmarks that it keeps"
    )
    row: IntProperty(name="Row", description="The one that the markers show; -1 for none", default=-1)


CLASSES = (ListedEdit, ClipState)


def register() -> None:
    Reference.clip = PointerProperty(
        name="Clip", description="For a movie or landmark file that was keyed", type=ClipState
    )


def unregister() -> None:
    del Reference.clip

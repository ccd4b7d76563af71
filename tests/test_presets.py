"""The two kinds of preset that users write by hand."""

import pytest
from damage import damaged, may_refuse
from hypothesis import given, settings

from pose_lift.core.body.landmarks import KNOWN_NAMES
from pose_lift.core.io.landmarks.layouts import layout_path, read_layout
from pose_lift.core.rigs.mannequin import mannequin_rig
from pose_lift.core.rigs.mapping.bone_map import ROLES, bone_map_text, load_bone_map
from pose_lift.core.rigs.mapping.find_bones import find_bones


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("presets") / "mine.json"


@settings(max_examples=200)
@given(text=damaged(layout_path("dwpose134").read_text()))
def test_a_damaged_layout_is_read_or_refused(path, text):
    path.write_text(text, "utf-8")
    with may_refuse(path.name):
        layout = read_layout(path)
        assert set(layout.columns) <= KNOWN_NAMES and max(layout.columns.values()) < len(layout)


@settings(max_examples=200)
@given(text=damaged(bone_map_text(find_bones(mannequin_rig()), "mine")))
def test_a_damaged_bone_map_is_read_or_refused(path, text):
    path.write_text(text, "utf-8")
    with may_refuse(path.name):
        assert all(role in ROLES and isinstance(name, str) for role, name in load_bone_map(path).bones.items())

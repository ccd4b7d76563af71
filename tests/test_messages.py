"""Errors and notes name a setting, and each interface words it."""

import pickle
from pathlib import Path

import pytest

from pose_lift.cli.main import one_line
from pose_lift.core.errors import InputError, capitalised, setting, settings_in, worded
from pose_lift.core.io.text import naming
from pose_lift.pose_lift_addon.operators.jobs import as_button


def test_each_interface_words_a_setting_that_came_from_another_process():
    with pytest.raises(InputError) as caught, naming(Path("my --take `fps`.csv")):
        raise InputError("use " + setting("fps") + " or " + setting("layout", "coco17"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == 'my --take `fps`.csv: use `fps` or `layout="coco17"`'
    assert one_line(error) == "my --take `fps`.csv: use --fps N or --layout coco17"
    assert worded(str(error), as_button) == "my --take `fps`.csv: use Frame Rate or Layout coco17"
    assert settings_in(str(error)) == {"fps", "layout"}


@pytest.mark.parametrize("text", ["side.csv started 0.2 s after it", "takes/side: nobody is in it", ""])
def test_a_sentence_keeps_the_case_of_the_file_that_starts_it(text):
    assert capitalised(text) == text
    assert capitalised("nobody is in side.csv") == "Nobody is in side.csv"

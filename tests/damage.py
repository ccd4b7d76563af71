"""Text files that are damaged word by word, and what a reader may do with them."""

import re
from contextlib import contextmanager

from hypothesis import strategies as st

from pose_lift.core.errors import InputError

_WORDS = ["", "\n", "{", "}", "[", "]", "nan", "1e99", "0", "-1", "1000000000", "null", "true", '"é"', "²", "JOINT"]


@st.composite
def damaged(draw, text):
    """With a few runs of words replaced by odd ones, or by the text's own."""
    words = re.findall(r'"[^"]*"|[\w.:-]+|\s+|.', text)
    for _ in range(draw(st.integers(1, 3))):
        at, count = draw(st.integers(0, len(words) - 1)), draw(st.sampled_from([1, 1, 1, 5, 9999]))
        words[at : at + count] = [draw(st.sampled_from(_WORDS) | st.sampled_from(words))]
    return "".join(words)


@contextmanager
def may_refuse(*names):
    """A refusal is one line that names one of these files."""
    try:
        yield
    except InputError as error:
        assert any(name in str(error) for name in names) and "\n" not in str(error)

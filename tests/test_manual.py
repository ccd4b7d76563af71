"""The manual's links lead somewhere, its options exist, and its examples run."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from pose_lift.cli.main import run
from pose_lift.core.detection.mediapipe.models import unavailable

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(page.read_text("utf-8")) if kind == language]


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def commands(page):
    lines = [line for code in blocks(page, "sh") for line in code.replace("\\\n", "").splitlines()]
    words = [shlex.split(line, comments=True) for line in lines]
    return [each[1:] for each in words if each and each[0].endswith("pose-lift")]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{target}#{anchor}"


def test_every_page_and_picture_is_reached():
    assert all(f"docs/{page.name}" in prose(PAGES[0]) for page in PAGES[1:])
    assert all(any(f"images/{path.name}" in prose(page) for page in PAGES) for path in ROOT.glob("docs/images/*"))


def test_the_commands_options_are_the_manuals(capsys):
    for command in ("lift", "key", "batch", "detect", "get-models", "rig", "library build"):
        assert run([*command.split(), "--help"]) == 0
    option = re.compile(r"(?<![\w-])--[a-z][a-z-]+")
    offered = set(option.findall(capsys.readouterr().out)) - {"--help", "--output"}
    assert offered <= {name for page in PAGES for name in option.findall(page.read_text("utf-8"))}
    assert {word for page in PAGES for words in commands(page) for word in words if word.startswith("--")} <= offered


@each_page
def test_examples_run(addon, page, tmp_path, monkeypatch):
    """Those that need no file of the reader's, and no cluster."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for words in commands(page):
        inputs = [word for before, word in pairwise(words) if before not in ("-o", "--output-dir")]
        needed = [word for word in inputs if re.search(r"\.[a-z]\w+$|^[A-Z_]+$|/$", word)]
        can_detect = not (unavailable() and any(word.endswith((".jpg", ".mp4")) for word in needed))
        if all(Path(word).exists() for word in needed) and can_detect and "--scheduler" not in words:
            assert run(words) == 0, words
    for code in blocks(page, "python"):
        named = re.findall(r"""["']([\w/]+\.(?:mp4|mov|jpg|png|fbx|json|csv))["']""", code)
        if all(name.startswith(("examples/", "out/")) for name in named) and not ("detect" in code and unavailable()):
            addon.ops.wm.read_homefile(use_empty=True)
            exec(code, {})

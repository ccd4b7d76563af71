"""Fetching the detector's models, from stand-ins on the disk."""

import hashlib
import subprocess
import tarfile
import zipfile

import pytest

from pose_lift.cli.main import run
from pose_lift.core.detection.mediapipe import fetching, models
from pose_lift.core.errors import InputError

EVERYTHING = {*models.SHA256, "LICENSE", "NOTICE"}


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """A wheel, the landmark model and its npm package, on a machine without npm. The makers' address is that model."""
    with zipfile.ZipFile(wheel := tmp_path / "mediapipe.whl", "w") as archive:
        for name, folder in fetching.IN_WHEEL.items():
            archive.writestr(f"mediapipe/modules/{folder}/{name}", "model")
        archive.writestr("mediapipe-0.10.21.dist-info/LICENSE", "terms")
    (model := tmp_path / "heavy.tflite").write_text("model")
    with tarfile.open(package := tmp_path / "pose.tgz", "w:gz") as archive:
        archive.add(model, f"package/{models.LANDMARK_MODEL}")
    monkeypatch.setattr(models, "SHA256", dict.fromkeys(models.SHA256, hashlib.sha256(b"model").hexdigest()))
    monkeypatch.setattr(fetching, "MAKERS_ADDRESS", model.as_uri())
    monkeypatch.setenv("PATH", str(tmp_path))
    return wheel, model, package


def test_the_landmark_model_comes_from_a_file_its_package_or_the_makers(sources, tmp_path):
    wheel, model, package = sources
    for name, options in {"a": ["--model", str(model)], "b": ["--model", str(package)], "c": []}.items():
        assert run(["get-models", "--folder", str(tmp_path / name), "--wheel", str(wheel), *options]) == 0
        assert {path.name for path in (tmp_path / name).iterdir()} == EVERYTHING


def test_only_what_is_lacking_is_fetched(sources, tmp_path):
    wheel, model, _ = sources
    fetching.fetch_models(folder := tmp_path / "models", wheel, model)
    wheel.unlink()
    (folder / models.LANDMARK_MODEL).write_text("cut off")
    fetching.fetch_models(folder, wheel, model)
    assert (folder / models.LANDMARK_MODEL).read_text() == "model"


def test_nothing_is_written_from_a_wrong_or_missing_source(sources, tmp_path):
    wheel, model, package = sources
    model.write_text("another model")
    package.write_bytes(package.read_bytes()[:60])
    for given, cause in ((model, "SHA-256"), (None, "SHA-256"), (package, r"pose\.tgz"), (tmp_path / "no", "neither")):
        with pytest.raises(InputError, match=cause):
            fetching.fetch_models(tmp_path / "models", wheel, given)
    model.unlink()
    with pytest.raises(InputError, match=r"cannot be downloaded.*`model`"):
        fetching.fetch_models(tmp_path / "models", wheel)
    assert not (tmp_path / "models").exists()


def test_missing_and_damaged_models_name_the_command(tmp_path, monkeypatch):
    pytest.importorskip("ai_edge_litert")
    monkeypatch.setenv("POSE_LIFT_MODELS", str(tmp_path))
    monkeypatch.setattr(models, "PRESETS", tmp_path)
    assert "pose-lift get-models" in models.unavailable()
    for name in models.SHA256:
        (tmp_path / name).write_text("cut off")
    with pytest.raises(InputError, match=r"damaged.*pose-lift get-models"):
        models.read_model(models.PERSON_MODEL)


def test_nothing_is_downloaded_while_blender_is_offline(bpy, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("a download began"))
    assert not bpy.app.online_access
    assert run(["get-models", "--folder", str(tmp_path / "models")], in_blender=True) == 2
    assert "online access is off" in capsys.readouterr().err


def test_another_projects_licence_is_not_replaced(sources, tmp_path, capsys):
    (tmp_path / "project").mkdir()
    (licence := tmp_path / "project" / "LICENSE").write_text("mine")
    assert run(["get-models", "--folder", str(licence.parent), "--wheel", str(tmp_path / "mediapipe.whl")]) == 2
    assert "LICENSE" in capsys.readouterr().err and licence.read_text() == "mine"

"""Reading pictures and videos, and cropping them. None of this runs a network."""

import struct
import zlib
from fractions import Fraction

import numpy as np
import pytest
from figures import write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import map_coordinates

from pose_lift.core.detection.regions import Region
from pose_lift.core.errors import InputError
from pose_lift.core.io import media
from pose_lift.core.io.orientation import upright

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def corner_picture(level=255):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :16] = level
    return picture


@given(st.floats(-20, 80), st.floats(1, 200), st.floats(-4, 4), st.booleans(), st.booleans())
def test_a_crop_shows_what_lies_at_its_points(centre, size, angle, mirrored, black):
    region = Region(np.array([centre, 24.0]), size, angle, mirrored)
    unit = np.indices((60, 60))[::-1].transpose(1, 2, 0) / 60
    pixels = region.to_picture(unit)
    mode = "grid-constant" if black else "nearest"
    expected = map_coordinates(NOISE[..., 2].astype(float), pixels[..., ::-1].transpose(2, 0, 1), order=1, mode=mode)
    assert np.abs(region.crop(NOISE, 60, black)[..., 2] - expected).max() < 9  # places are rounded to 1/32 pixel
    assert np.allclose(region.from_picture(pixels), unit)


def test_exif_turns_the_picture_and_gives_the_lens(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x8769] = 6, {0xA405: 26}
    Image.fromarray(np.rot90(corner_picture())).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    assert np.abs(media.read_picture(tmp_path / "phone.jpg").astype(int) - corner_picture()).mean() < 2
    assert media.exif_focal(tmp_path / "phone.jpg") == pytest.approx(26 / 43.27 * 80)


@pytest.mark.parametrize(
    ("image", "name", "level"),
    [
        (Image.new("L", (4, 3), 90), "grey.png", 90),
        (Image.new("I;16", (4, 3), 90 << 8), "deep.png", 90),
        (Image.new("RGBA", (4, 3)), "clear.PNG", 255),
        (Image.new("CMYK", (4, 3)), "print.tif", 255),
        (Image.new("RGB", (4, 3), (90, 90, 90)), "render.tga", 90),
    ],
)
def test_every_kind_of_picture_becomes_rgb(tmp_path, image, name, level):
    image.save(tmp_path / name)
    assert np.array_equal(media.read_picture(tmp_path / name), np.full((3, 4, 3), level))


@pytest.mark.parametrize("side", [12_000, 100_000])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "huge.png")
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">2I", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(InputError, match=r"huge.png.*limit of 128 megapixels"):
        media.read_picture(path)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.bmp", "a.mp4", "a.mkv", "a.avi"])
def test_damage_ends_in_pixels_or_one_line(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(1)
    if media.is_video(path):
        write_video(path, [NOISE] * 3)
    else:
        Image.fromarray(NOISE).save(path)
    clean, refused = np.fromfile(path, np.uint8), 0
    for trial in range(30):
        damaged = clean.copy() if trial % 3 else clean[: trial * len(clean) // 40].copy()
        if len(damaged):
            damaged[rng.integers(0, min(len(damaged), 300 if trial % 2 else 10**9), 4)] = rng.integers(0, 256, 4)
        damaged.tofile(path)
        try:
            assert all(picture.shape[2] == 3 for _, picture in media.open_footage(path).frames())
        except InputError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
            refused += 1
    assert refused


def test_folders_count_in_numbers(tmp_path):
    for name in ("f10.png", "f2.PNG", "f1.png", "._f1.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in media.pictures_in(tmp_path)] == ["f1.png", "f2.PNG", "f10.png"]


def test_an_image_sequence_keeps_its_own_numbers(tmp_path):
    for name in ("take2_0009", "take2_0010", "take2_0012", "take2_0013", "take3_0011"):
        Image.fromarray(NOISE).save(tmp_path / f"{name}.png")
    footage = media.open_sequence(tmp_path / "take2_0009.png", 10, 12, 24)
    assert [number for number, _ in footage.frames()] == [10, 12]


@pytest.mark.parametrize(("quarters", "orientation"), [(0, 1), (1, 8), (2, 3), (3, 6)])
def test_a_video_plays_upright_at_its_own_rate(tmp_path, quarters, orientation):
    stored = [np.rot90(corner_picture(), -quarters)] * 4
    write_video(path := tmp_path / "phone.mp4", stored, Fraction(30000, 1001), 90 * quarters)
    footage = media.open_footage(path)
    assert (footage.count, round(footage.fps, 2), media.video_orientation(path)) == (4, 29.97, orientation)
    assert np.abs(media.first_picture(path).astype(int) - corner_picture()).mean() < 4


@pytest.mark.parametrize(("quarters", "orientation"), [(0, 2), (1, 7), (2, 4), (3, 5)])
def test_a_videos_mirror_flag_mirrors_it(tmp_path, quarters, orientation):
    stored = np.rot90(corner_picture()[:, ::-1], -quarters)
    write_video(path := tmp_path / "selfie.mp4", [stored] * 2, degrees=90 * quarters, mirrored=True)
    assert np.abs(media.first_picture(path).astype(int) - corner_picture()).mean() < 4
    assert media.video_orientation(path) == orientation
    assert np.array_equal(upright(stored, orientation), corner_picture())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    "times",
    [
        [0, 4, 8, 12, 16, 28, 32, 36, 40, 44],
        [*range(0, 120, 4), 600, 604],
        [*range(0, 240, 12), *range(240, 260, 2)],
        [*range(0, 400, 8), *range(400, 408), 416],
    ],
)
def test_frames_of_a_variable_rate_all_keep_their_time(tmp_path, name, times):
    write_video(tmp_path / name, [NOISE] * len(times), 120, times=times)
    footage = media.open_footage(tmp_path / name)
    seconds = [(number - 1) / footage.fps for number, _ in footage.frames()]
    assert seconds == pytest.approx(np.divide(times, 120), abs=0.001 if len(times) == 10 else 0.1)


def test_an_iphones_picture_is_turned_once(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    exif = Image.Exif()
    exif[0x0112], exif[0x8769] = 6, {0xA405: 26}
    stored = heif.from_bytes("RGB", (48, 64), np.rot90(corner_picture()).tobytes())
    stored.save(path := tmp_path / "IMG_1.HEIC", exif=exif.tobytes(), quality=95)
    assert np.abs(media.first_picture(tmp_path).astype(int) - corner_picture()).mean() < 4
    assert media.exif_focal(path) == pytest.approx(26 / 43.27 * 80)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ((NOISE / 255) ** 2.2, {}),
        (np.float32(NOISE), {"compression": "zlib"}),
        (np.float16((NOISE / 255) ** 2.2).transpose(2, 0, 1), {"planarconfig": "separate"}),
        (np.float32(np.dstack([(NOISE / 255) ** 2.2, np.ones((48, 64))])), {}),
        (np.float32(NOISE[..., 0]), {"photometric": "minisblack"}),
        (np.float32(np.rot90(NOISE[..., 0])), {"photometric": "minisblack", "extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_a_tiff_of_floats(tmp_path, values, options):
    pytest.importorskip("tifffile").imwrite(tmp_path / "a.tif", values, **{"photometric": "rgb", **options})
    expected = NOISE if values.ndim == 3 else NOISE[..., :1]
    assert np.abs(media.read_picture(tmp_path / "a.tif").astype(int) - expected).max() <= 1


@pytest.mark.parametrize("name", ["long.mp4", "long.mkv", "long.avi"])
def test_a_late_range_has_the_right_frames(tmp_path, name):
    write_video(tmp_path / name, [corner_picture(2 * number) for number in range(1, 101)], 10)
    frames = dict(media.open_video(tmp_path / name, 80, 83).frames())
    everything = dict(media.open_video(tmp_path / name).frames())
    assert list(frames) == [80, 81, 82, 83] and len(everything) == 100
    assert all(np.array_equal(picture, everything[number]) for number, picture in frames.items())
    assert abs(int(frames[80][4, 4, 0]) - 160) < 5


def test_videos_past_the_limits_are_refused_before_decoding(tmp_path, monkeypatch):
    write_video(path := tmp_path / "big.mp4", [NOISE] * 5)
    monkeypatch.setattr(media, "MAX_FRAMES", 4)
    with pytest.raises(InputError, match="limit of 4 frames"):
        media.open_video(path)
    monkeypatch.setattr(media, "MAX_VIDEO_PIXELS", 1000)
    with pytest.raises(InputError, match="64 × 48 pixels is past the limit"):
        media.open_video(path)


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "private.mp4", [NOISE] * 2)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(InputError, match="cannot be read as a video"):
        media.first_picture(tmp_path / "list.mp4")

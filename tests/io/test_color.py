"""Nodes see sRGB, while a file's own values, profile and dpi are kept."""

import io
import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin
from scenes import save

from lfgraph import open_scene, save_scene
from lfgraph.image.color import (
    ADOBE_RGB,
    linear_to_srgb,
    profile_of,
    srgb_to_linear,
    to_srgb,
)
from lfgraph.io.formats.code_points import coded_profile
from lfgraph.io.formats.header import straight

ORANGE = np.full((32, 48, 3), (230, 120, 40), np.uint8)
# The published matrices from linear sRGB, which need no profile.
TO_P3 = np.array([[0.8225, 0.1774, 0], [0.0332, 0.9669, 0], [0.0171, 0.0724, 0.9108]])
TO_ADOBE = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])
IN_P3 = np.rint(255 * linear_to_srgb(srgb_to_linear(ORANGE / 255) @ TO_P3.T)).astype("u1")
IN_ADOBE = np.rint(255 * (srgb_to_linear(ORANGE / 255) @ TO_ADOBE.T) ** (1 / 2.2)).astype("u1")
P3 = coded_profile(12, 13)


def seen(path, role="all_focus"):
    pixels = np.asarray(open_scene(path).frames[role])
    return pixels / (np.iinfo(pixels.dtype).max / 255)


def heic(path, pixels, **options):
    mode = "RGB" if pixels.dtype == np.uint8 else "RGB;16"
    image = pillow_heif.from_bytes(mode, pixels.shape[1::-1], pixels.tobytes())
    image.save(path, quality=-1, chroma=444, **options)


def png_with_code_points(path):
    (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([12, 13, 0, 1]))
    save(path, IN_P3, pnginfo=chunks)


def png_with_a_fallback(path):
    (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([12, 13, 0, 1]))
    noise = np.random.default_rng(0).bytes(9000)  # so that cICP lies far into the file
    save(path, IN_P3, pnginfo=chunks, icc_profile=profile_of(ADOBE_RGB, 1.0) + noise)


def png_with_chromaticities(path):
    points = np.rint(1e5 * np.roll(ADOBE_RGB, 2)).astype(">u4")
    (chunks := PngImagePlugin.PngInfo()).add(b"cHRM", points.tobytes())
    chunks.add(b"gAMA", struct.pack(">I", 45455))
    save(path, IN_ADOBE, pnginfo=chunks)


def camera_in_adobe_rgb(path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {0xA001: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    save(path, IN_ADOBE, exif=exif, quality=98)


def deep_avif(path):
    pixels = np.uint16(np.rint(IN_P3 * (1023 / 255)))
    options = {"bitspersample": 10, "primaries": 12, "transfer": 13}
    path.write_bytes(imagecodecs.avif_encode(pixels, 100, **options))


CODES = {"color_primaries": 12, "transfer_characteristics": 13, "save_nclx_profile": True}
WRITERS = {
    "a.jpg": lambda p: save(p, IN_P3, icc_profile=P3, quality=98),
    "a.webp": lambda p: save(p, IN_P3, icc_profile=P3, lossless=True),
    "deep.tif": lambda p: tifffile.imwrite(p, IN_P3 * np.uint16(257), iccprofile=P3),
    "a.heic": lambda p: heic(p, IN_P3, icc_profile=P3),
    "deep.heic": lambda p: heic(p, IN_P3 * np.uint16(257), **CODES),
    "deep.avif": deep_avif,
    "coded.png": png_with_code_points,
    "fallback.png": png_with_a_fallback,
    "camera.png": png_with_chromaticities,
    "camera.jpg": camera_in_adobe_rgb,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_wide_gamut_is_seen_as_srgb_and_kept_in_the_store(tmp_path, name):
    WRITERS[name](tmp_path / name)
    save_scene(open_scene(tmp_path / name), tmp_path / "a.zarr")
    for path in (tmp_path / name, tmp_path / "a.zarr"):
        frames = open_scene(path).frames["all_focus"]
        assert np.abs(seen(path) - ORANGE).max() < 4
        assert frames.dtype == (np.uint16 if "deep" in name else np.uint8)
        own = np.asarray(frames.original) / (257 if "deep" in name else 1)
        assert np.abs(own - (IN_ADOBE if "camera" in name else IN_P3)).max() < 2


@pytest.mark.parametrize(
    ("gamma", "more", "level"),
    [(1, None, 188), (1, b"sRGB", 128), (1 / 2.2, None, 128), (0, None, 128)],
)
def test_the_gamma_of_a_png_counts_unless_it_is_srgb(tmp_path, gamma, more, level):
    (chunks := PngImagePlugin.PngInfo()).add(b"gAMA", struct.pack(">I", round(1e5 * gamma)))
    if more:
        chunks.add(more, b"\0")
    file = save(tmp_path / "a.png", np.full_like(ORANGE, 128), pnginfo=chunks)
    assert np.abs(seen(file) - level).max() <= 1


def test_slices_in_different_profiles_agree(tmp_path):
    save(tmp_path / "focal_stack/0.png", ORANGE)
    save(tmp_path / "focal_stack/1.png", IN_P3, icc_profile=P3)
    assert np.abs(seen(tmp_path, "focal_stack") - ORANGE).max() < 3


def test_a_grey_profile_changes_a_picture_but_not_its_depth(tmp_path):
    grey, linear = np.full((32, 48), 55, np.uint8), imagecodecs.cms_profile("gray", gamma=1.0)
    for name in ("a.png", "a_depth.png"):
        save(tmp_path / name, grey, icc_profile=linear)
    assert np.all(seen(tmp_path) == 128) and np.all(seen(tmp_path, "depth") == 55)


def test_a_damaged_profile_is_ignored(tmp_path):
    assert np.all(seen(save(tmp_path / "a.png", ORANGE, icc_profile=P3[:200])) == ORANGE)


def press_profile():
    """A CMYK profile with a dull cyan: Lab at the 16 corners of the inks, in a table of 8 bits."""
    c, m, y, k = np.indices((2, 2, 2, 2)).reshape(4, -1)
    lab = [255 * (1 - k) * (1 - 0.3 * c - 0.3 * m), 128 - 20 * c + 40 * m, 128 - 25 * c + 60 * y]
    ramp, identity = bytes(range(256)), np.eye(3, dtype=int).ravel() << 16
    table = b"mft1" + struct.pack(">4x4B9i", 4, 3, 2, 0, *identity) + ramp * 4
    table += np.uint8(lab).T.tobytes() + ramp * 3
    head = (
        struct.pack(">I4xI", 144 + len(table), 0x02100000) + b"prtrCMYKLab " + bytes(12) + b"acsp"
    )
    return head.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_goes_through_its_profile(tmp_path, name):
    cyan = Image.new("CMYK", (48, 32), (255, 0, 0, 0))
    cyan.save(tmp_path / name, icc_profile=press_profile())
    expected = ImageCms.profileToProfile(
        cyan,
        io.BytesIO(press_profile()),
        ImageCms.createProfile("sRGB"),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        "RGB",
        flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
    )
    assert np.abs(seen(tmp_path / name) - expected).max() < 4
    assert np.abs(seen(tmp_path / name) - cyan.convert("RGB")).max() > 50


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_dpi_is_turned_with_the_picture_and_never_made_up(tmp_path, name):
    (exif := Image.Exif())[0x0112] = 6
    scene = open_scene(save(tmp_path / name, ORANGE, dpi=(300, 150), exif=exif))
    save_scene(scene, tmp_path / "a.zarr")
    assert open_scene(tmp_path / "a.zarr").frames["all_focus"].dpi == pytest.approx(
        (150, 300), 1e-3
    )
    assert open_scene(save(tmp_path / name, ORANGE, exif=exif)).frames["all_focus"].dpi is None


def test_a_pil_picture_keeps_its_profile(tmp_path):
    picture = Image.open(save(tmp_path / "a.png", IN_P3, icc_profile=P3))
    assert np.abs(seen(picture) - ORANGE).max() < 3


def test_an_opaque_alpha_channel_is_opaque(tmp_path):
    assert np.all(
        seen(save(tmp_path / "a.png", np.dstack([ORANGE, 0 * ORANGE[..., 0] + 255])), "alpha")
        == 255
    )


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.5807), (18, 0.75)])
def test_the_diffuse_white_of_hdr_is_white(transfer, white):
    greys = np.float32([[white] * 3, [0.38] * 3])  # BT.2408 puts an 18% grey card at 38%
    found = srgb_to_linear(to_srgb(greys, coded_profile(9, transfer)))[:, 1]
    assert found == pytest.approx([1, 0.128 if transfer == 16 else 0.18], abs=0.01)


def test_premultiplied_integers():
    pixels = np.uint8([[[50, 100, 0, 128], [9, 9, 9, 0], [7, 8, 9, 255]]])
    assert straight(pixels).tolist() == [[[100, 199, 0, 128], [9, 9, 9, 0], [7, 8, 9, 255]]]

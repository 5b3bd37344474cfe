"""What a cut-out keeps of its input: colours, bit depth and resolution, and nothing else."""

import base64
import io

import cv2
import numpy as np
import pytest
import tifffile
import xarray as xr
from PIL import ExifTags, Image
from scenes import disc, focal_slices, texture

import lfgraph
from lfgraph.graphs import multicue, scene_graph, with_products
from lfgraph.image.color import ADOBE_RGB, profile_of, to_srgb

WIDE = profile_of(ADOBE_RGB, 2.2)
PICTURE, _, MASK = disc(0)
CORE = cv2.erode(MASK.view(np.uint8), None, iterations=3).view(bool)
GRAPH = with_products(multicue().pin("saliency", MASK.astype(np.float32)))


def wide_png():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (48.0, 8.0, 0.0)
    stream = io.BytesIO()
    Image.fromarray(PICTURE).save(stream, "PNG", icc_profile=WIDE, dpi=(300, 150), exif=exif)
    return stream.getvalue()


def test_files_keep_the_profile_the_bits_and_the_dpi_but_no_location(tmp_path, run, out):
    (data := tmp_path / "data").mkdir()
    (data / "wide.png").write_bytes(wide_png())
    deep = PICTURE * np.uint16(256) + np.uint16(77)
    tifffile.imwrite(data / "deep.tif", deep, photometric="rgb", iccprofile=WIDE)
    run(
        GRAPH,
        [lfgraph.open_scene(file) for file in data.iterdir()],
        write=["cutout", "picture", "overlay"],
    )
    for folder in ("cutouts", "picture"):
        written = Image.open(out / folder / "wide.png")
        assert np.array_equal(np.asarray(written)[CORE, :3], PICTURE[CORE])
        assert written.info["icc_profile"] == WIDE and written.info.keys() == {"icc_profile", "dpi"}
        assert written.info["dpi"] == pytest.approx((300, 150), abs=0.02)
        pixels = cv2.imread(out / folder / "deep.png", cv2.IMREAD_UNCHANGED)
        assert np.array_equal(pixels[CORE][:, 2::-1], deep[CORE])
        assert Image.open(out / folder / "deep.png").info["icc_profile"] == WIDE
    assert not any(Image.open(file).getexif() for file in out.rglob("*.png"))


@pytest.mark.parametrize(
    "hand_over", [bytes, io.BytesIO, lambda data: Image.open(io.BytesIO(data))]
)
def test_detect_takes_content_and_gives_its_colors_back(hand_over):
    found = lfgraph.detect(hand_over(wide_png()), graph=GRAPH)
    assert np.array_equal(found["cutout"].values[CORE, :3], PICTURE[CORE])
    assert np.array_equal(found["picture"], PICTURE) and found["picture"].dtype == np.uint8
    assert found["cutout"].encoding["icc_profile"] == WIDE
    assert found["cutout"].attrs["dpi"] == pytest.approx((300, 150), abs=0.02)


def test_what_detect_gives_is_saved_by_pillow_and_by_zarr_with_its_profile(tmp_path):
    found = lfgraph.detect(wide_png(), graph=GRAPH)
    Image.fromarray(found["cutout"].values).save(tmp_path / "a.png", **found["cutout"].encoding)
    assert Image.open(tmp_path / "a.png").info["icc_profile"] == WIDE
    found.to_zarr(tmp_path / "a.zarr")
    stored = xr.open_zarr(tmp_path / "a.zarr")
    assert stored.equals(found) and base64.b64decode(stored["cutout"].icc_profile) == WIDE


def test_a_cutout_of_ones_own_is_given_as_it_is_in_srgb():
    @lfgraph.node(dims=("input_y", "input_x", "rgba"), dtype=np.uint8, sizes={"rgba": 4})
    def opaque(picture):
        return cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)

    found = lfgraph.detect(wide_png(), graph=GRAPH.replace("cutout", opaque))["cutout"]
    assert np.array_equal(found[..., :3], to_srgb(PICTURE, WIDE))
    assert "icc_profile" not in found.attrs


@pytest.mark.parametrize(
    ("source", "message"), [(b"photo.jpg", "no picture"), ([wide_png()] * 2, "one at a time")]
)
def test_bytes_that_are_not_one_picture_are_refused(source, message):
    with pytest.raises(lfgraph.InputError, match=message):
        lfgraph.detect(source, graph=GRAPH)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_a_stack_gives_its_merged_picture_in_its_own_bits(scale):
    def saliency(depth):
        return depth

    sharp = texture(0, blur=0.7)
    stack = focal_slices(sharp)
    merged = lfgraph.detect(stack * scale, graph=scene_graph().add(saliency))["picture"].values
    errors = [np.abs(one - np.float32(sharp)).mean() for one in (merged / scale, *stack)]
    assert merged.dtype == scale.dtype and errors[0] < min(errors[1:]) / 2

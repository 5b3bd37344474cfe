"""A file is read by what it says that it holds, and what is left over is named."""

import io
import pickle
import sys

import numpy as np
import OpenEXR
import portraits
import pytest
import tifffile
import xarray as xr
import zarr
from PIL import Image
from scenes import disc, focal_slices, save, texture

from lfgraph import InputError, open_dataset, open_scene, save_scene
from lfgraph.graphs import scene_graph
from lfgraph.image.color import srgb_to_linear
from lfgraph.image.orientation import upright
from lfgraph.image.scaling import eight_bit

PICTURE, _, MASK = disc(0)
RAMP = np.uint8(np.add.outer(np.arange(64), 2 * np.arange(80)))  # unlike any turn of itself
STACK = focal_slices(texture(0, (64, 96), 2), 4)
WIDE = texture(1, (64, 400), 3)


def values(scene, role):
    return np.asarray(scene.frames[role]).squeeze()


def metres(scene):
    return scene.frames["depth"].scale.metres(values(scene, "depth"))


def distance(one, other):
    return np.abs(np.float32(one) - other).mean()


def written(path, data):
    path.write_bytes(data)
    return open_scene(path)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_an_iphone_portrait_is_turned_with_its_depth(tmp_path, orientation):
    matte = portraits.auxiliary(~RAMP, "urn:com:apple:photo:2018:aux:portraiteffectsmatte")
    depth = portraits.auxiliary(RAMP, "disparity", 0.5, 2)
    data = portraits.iphone(PICTURE, matte, depth, orientation=orientation)
    scene, ramp = written(tmp_path / "a.jpg", data), upright(RAMP, orientation)
    assert distance(values(scene, "all_focus"), upright(PICTURE, orientation)) < 3
    assert np.allclose(metres(scene), 1 / (0.5 + ramp / 255 * 1.5), rtol=0.03)
    assert scene.conventions["depth"] == "bright" and not scene.warnings
    assert "not used in a.jpg: portraiteffectsmatte" in scene.notes


@pytest.mark.parametrize(
    ("tags", "depth", "formula"),
    [
        ('GDepth:Format="RangeInverse"', RAMP, lambda n: 6 * 2 / (6 - n * (6 - 2))),
        ('GDepth:Format="RangeLinear"', RAMP * np.uint16(257), lambda n: 2 + n * (6 - 2)),
        ('GDepth:Format="RangeLinear" GDepth:Units="mm"', RAMP, lambda n: (2 + n * 4) / 1000),
    ],
)
def test_gdepth_gives_metres_by_the_formulas_of_its_specification(tmp_path, tags, depth, formula):
    data = portraits.gdepth(PICTURE, depth, f'{tags} GDepth:Near="2" GDepth:Far="6"', 6)
    scene = written(tmp_path / "a.jpg", data)
    assert np.allclose(metres(scene), formula(np.rot90(RAMP, -1) / 255), rtol=1e-4)
    assert scene.conventions["depth"] == "dark" and scene.input_shape == (80, 64)
    save_scene(scene, tmp_path / "a.zarr")
    assert np.array_equal(metres(open_scene(tmp_path / "a.zarr")), metres(scene))


def test_gdepth_along_each_ray_is_turned_onto_the_axis(tmp_path):
    rays = np.sqrt(1 + np.sum(((np.indices(MASK.shape).T - (32, 40)) / 60) ** 2, axis=2)).T
    tags = (
        'GDepth:Format="RangeLinear" GDepth:Near="1" GDepth:Far="3" GDepth:MeasureType="OpticRay"'
    )
    data = portraits.gdepth(PICTURE, np.uint16((2 * rays - 1) / 2 * 65535), tags)
    save_scene(written(tmp_path / "a.jpg", data), tmp_path / "a.zarr")
    assert "distance" not in scene_graph().bind(open_scene(tmp_path / "a.zarr"))
    wall = open_scene(tmp_path / "a.zarr", intrinsics=(60, 60, 40, 32))
    assert np.allclose(scene_graph().compute(wall, "distance"), 2, atol=1e-3)


@pytest.mark.parametrize(("low", "high"), [(-1, 2), (2, 1), ("nan", 2), (1, "inf")])
def test_an_impossible_range_gives_a_warning_and_no_metres(tmp_path, low, high):
    apple = portraits.iphone(PICTURE, portraits.auxiliary(RAMP, "disparity", low, high))
    google = portraits.gdepth(PICTURE, RAMP, f'GDepth:Near="{low}" GDepth:Far="{high}"')
    for scene in (written(tmp_path / "a.jpg", apple), written(tmp_path / "g.jpg", google)):
        assert scene.frames["depth"].scale is None and "gives no metres" in scene.warnings[0]


def test_relative_depth_gives_no_metres(tmp_path):
    depth = portraits.auxiliary(RAMP, "disparity", 0.5, 2, Accuracy="relative")
    scene = written(tmp_path / "a.jpg", portraits.iphone(PICTURE, depth))
    assert scene.frames["depth"].scale is None and scene.conventions["depth"] == "bright"


def test_what_follows_a_jpeg_is_named(tmp_path):
    picture = portraits.encoded(PICTURE)
    for trailer in (picture, picture + b"edof" + RAMP.tobytes()):
        assert "a trailer of" in written(tmp_path / "a.jpg", picture + trailer).notes[0]
    assert not written(tmp_path / "a.jpg", picture + bytes(5000)).notes


def test_lens_blur_has_no_unit(tmp_path):
    tags = 'GDepth:Near="12" GDepth:Far="390" GFocus:FocalDistance="16" GImage:Data="AAAA"'
    scene = written(tmp_path / "a.jpg", portraits.gdepth(PICTURE, RAMP, tags))
    assert scene.frames["depth"].scale is None and "GImage" in scene.notes[-1]


@pytest.mark.parametrize("trailer", [b"", b"a maker's own data"])
def test_dynamic_depth(tmp_path, trailer):
    tags = (
        'DepthMap:Format="RangeLinear" DepthMap:Near="1" DepthMap:Far="3" DepthMap:Units="Meters"'
    )
    scene = written(tmp_path / "a.jpg", portraits.dynamic_depth(PICTURE, RAMP, tags) + trailer)
    assert np.allclose(metres(scene), 1 + RAMP / 255 * 2)
    assert "not used in a.jpg: android/confidencemap" in scene.notes


def test_a_portrait_that_lost_its_depth_is_a_picture_with_a_warning(tmp_path):
    depth = portraits.auxiliary(RAMP, "disparity")
    cut = portraits.iphone(PICTURE, depth)[: -len(depth) - 30]
    announced = portraits.XMP + portraits.packet('GDepth:Near="2" GDepth:Far="6"')
    for data in (cut, portraits.with_segments(portraits.encoded(PICTURE), announced)):
        scene = written(tmp_path / "a.jpg", data)
        assert list(scene.frames) == ["all_focus"] and "missing or damaged" in scene.warnings[0]


@pytest.mark.parametrize(
    "names",
    [("a.jpg", "a_depth.png"), ("RGB/a.jpg", "depth/a.png"), ("all_focus.jpg", "depth.png")],
)
def test_a_depth_file_replaces_the_depth_inside(tmp_path, names):
    save(tmp_path / names[1], ~RAMP), (tmp_path / names[0]).parent.mkdir(exist_ok=True)
    (tmp_path / names[0]).write_bytes(portraits.gdepth(PICTURE, RAMP, 'GDepth:Near="2"'))
    scene = open_scene(tmp_path)
    assert np.array_equal(values(scene, "depth"), ~RAMP) and "depth" not in scene.conventions
    assert any("its depth map" in note for note in scene.notes)


def test_a_preview_or_a_gain_map_is_no_second_eye(tmp_path):
    whole, gain = portraits.encoded(PICTURE), portraits.auxiliary(PICTURE, "aux:hdrgainmap")
    data = portraits.multi_picture([whole, whole, gain], [0x030000, 0x010002, 0])
    scene = written(tmp_path / "a.jpg", data)
    assert list(scene.frames) == ["all_focus"] and not scene.warnings
    assert scene.notes == ("not used in a.jpg: a preview, hdrgainmap",)


def test_an_mpo_of_15_views_is_a_row(tmp_path):
    row = np.array([WIDE[:, n : n + 80] for n in range(0, 30, 2)])
    file = save(
        tmp_path / "a.mpo", row[0], save_all=True, append_images=[*map(Image.fromarray, row[1:])]
    )
    order = [7, *range(7), *range(8, 15)]  # cameras put the central view first
    jpegs = [portraits.encoded(row[n]) for n in order]
    numbered = portraits.multi_picture(jpegs, [0x020003] * 15, [n + 1 for n in order])
    for scene in (open_scene(file), written(tmp_path / "b.jpg", numbered)):
        assert scene.grid_shape == (1, 15) and distance(values(scene, "views"), row) < 5


def test_the_real_portraits(data):
    iphone, android = (open_scene(data / f"portraits/{n}.jpg") for n in ("iphone", "android"))
    assert iphone.input_shape == (4032, 3024) and iphone.frames["depth"].shape[1:3] == (768, 576)
    flowers, sky = values(iphone, "depth")[[250, 50], [450, 50]]
    assert flowers > sky and iphone.conventions["depth"] == "bright"
    assert android.conventions["depth"] == "dark"
    for scene in (iphone, android, open_scene(data / "phone/portrait.heic")):  # all are relative
        assert scene.frames["depth"].scale is None and not scene.warnings


def test_heic_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"a\.heic: .*pip install '\.\[heic\]' in lfgraph's"):
        written(tmp_path / "a.heic", b"\0\0\0\x18ftypheic" + bytes(99))


def test_bytes_and_file_objects_are_read_as_their_file(tmp_path):
    data = portraits.gdepth(PICTURE, RAMP, 'GDepth:Near="2" GDepth:Far="6"')
    expected = written(tmp_path / "cup.jpg", data)
    with open(tmp_path / "cup.jpg", "rb") as file:
        scenes = [open_scene(source) for source in (data, io.BytesIO(data), file)]
    assert [scene.name for scene in scenes] == ["picture", "picture", "cup"]
    for scene in scenes:
        assert np.array_equal(metres(pickle.loads(pickle.dumps(scene))), metres(expected))
    with pytest.raises(InputError, match="no picture"):
        open_scene(b"cup.jpg")


LIGHT, Z = np.float32(srgb_to_linear(PICTURE / 255)), np.float32(np.where(MASK, 2, 5))
FLAT = np.full_like(LIGHT, 0.5)


def layer(prefix, pixels, names="RGB"):
    return {prefix + name: pixels[..., n] for n, name in enumerate(names)}


def render(path, *parts, **header):
    """Each part is its name and its channels."""
    made = [
        OpenEXR.Part(dict(header), {k: np.ascontiguousarray(v) for k, v in channels.items()}, name)
        for name, channels in parts
    ]
    OpenEXR.File(made).write(str(path))
    return open_scene(path)


BEAUTY, AO = layer("View.Combined.", LIGHT), layer("View.AO.", FLAT)
RENDERS = {
    "passes": (
        [("", BEAUTY | AO | {"View.Depth.Z": Z, "View.Denoising Depth.Z": 0 * Z})],
        "View.AO, View.Denoising Depth",
    ),
    "albedo": ([("", layer("Albedo.", FLAT) | layer("", LIGHT) | {"Z": Z})], "Albedo"),
    "parts": ([("View.AO", AO), ("View.Combined", BEAUTY), ("D", {"View.Depth.Z": Z})], "View.AO"),
    "named parts": (
        [
            ("albedo", layer("", FLAT)),
            ("N", layer("", FLAT, "XYZ")),
            ("C", layer("", LIGHT)),
            ("depth", {"Y": Z}),
        ],
        "albedo, N",
    ),
    "two view layers": (
        [("", layer("B.Combined.", LIGHT) | {"A.Depth.Z": 0 * Z, "B.Depth.Z": Z})],
        "A.Depth",
    ),
    "composited": (
        [
            (
                "",
                layer("Background.Combined.", FLAT)
                | layer("Composite.Combined.", LIGHT)
                | {"Z": Z},
            )
        ],
        "Background.Combined",
    ),
    "depth in RGB": (
        [("", layer("", LIGHT) | layer("depth.", np.dstack([Z] * 3)) | layer("P.", FLAT, "XYZ"))],
        "P",
    ),
}


@pytest.mark.parametrize("name", RENDERS)
def test_a_render_gives_its_finished_picture_and_its_depth(tmp_path, name):
    parts, unused = RENDERS[name]
    scene = render(tmp_path / "a.exr", *parts)
    assert distance(values(scene, "all_focus") * 255, PICTURE) < 0.01
    assert np.array_equal(values(scene, "depth"), Z) and scene.conventions["depth"] == "distance"
    assert scene.notes[-1] == f"not used in a.exr: {unused}" and not scene.warnings


def test_a_normal_is_no_depth_and_alpha_is_no_picture(tmp_path):
    scene = render(tmp_path / "a.exr", ("", layer("", LIGHT) | layer("Normal.", FLAT, "XYZ")))
    assert list(scene.frames) == ["all_focus"]
    scene = render(tmp_path / "b.exr", ("", {"Y": LIGHT[..., 1], "A": 0 * Z + 1}))
    assert distance(values(scene, "all_focus") * 255, PICTURE[..., 1:2]) < 0.01


def test_a_render_is_premultiplied_and_shown_in_its_display_window(tmp_path):
    alpha = np.float32(np.where(MASK, 1, 0.5))[10:50, 20:70]
    channels = layer("", LIGHT[10:50, 20:70] * alpha[..., None]) | {"A": alpha}
    windows = {"dataWindow": ((15, 10), (64, 49)), "displayWindow": ((-5, 0), (74, 63))}
    windows = {name: tuple(map(np.int32, corners)) for name, corners in windows.items()}
    scene = render(tmp_path / "a.exr", ("", channels), **windows)
    assert np.array_equal(values(scene, "alpha"), np.pad(alpha, ((10, 14), (20, 10))))
    # Half-transparent pixels lie halfway between their own colour and the mean one.
    found, own = values(scene, "all_focus") * 255, PICTURE[10:50, 20:70]
    expected = own * alpha[..., None] + (1 - alpha[..., None]) * own.mean(axis=(0, 1))
    assert distance(found[10:50, 20:70], expected) < 0.01


def test_a_stereo_render_has_the_left_eye_first(tmp_path):
    channels = layer("", FLAT) | layer("left.", LIGHT) | {"Z": 0 * Z, "left.Z": Z}
    scene = render(tmp_path / "a.exr", ("", channels), multiView=["right", "left"])
    assert scene.is_stereo and distance(values(scene, "views")[0] * 255, PICTURE) < 0.01
    assert np.array_equal(values(scene, "depth"), Z)


def test_a_render_whose_layers_leave_a_doubt(tmp_path):
    channels = layer("A.Combined.", LIGHT) | layer("B.Combined.", FLAT)
    scene = render(tmp_path / "a.exr", ("", channels | {"C.Depth.Z": Z, "D.Depth.Z": Z}))
    assert "depth" not in scene and len(scene.warnings) == 2
    assert "several finished pictures" in scene.warnings[0]


def test_a_render_that_names_its_colour_space(tmp_path):
    to_p3 = np.float32([[0.8225, 0.1774, 0], [0.0332, 0.9669, 0], [0.0171, 0.0724, 0.9108]])
    spaces = {"lin_p3d65_scene": LIGHT @ to_p3.T, "g22_rec709_scene": LIGHT ** (1 / 2.2)}
    for name, stored in spaces.items():
        scene = render(tmp_path / f"{name}.exr", ("", layer("", stored)), colorInteropID=name)
        assert distance(values(scene, "all_focus") * 255, PICTURE) < 0.5 and not scene.warnings
    scene = render(tmp_path / "a.exr", ("", layer("", LIGHT)), colorInteropID="studio:log")
    assert "studio:log, is not known" in scene.warnings[0]


def test_a_render_in_aces_primaries(tmp_path):
    to_ap1 = np.float32(
        [[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0134], [0.0206, 0.1096, 0.8698]]
    )
    primaries = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
    scene = render(tmp_path / "a.exr", ("", layer("", LIGHT @ to_ap1.T)), chromaticities=primaries)
    assert distance(values(scene, "all_focus") * 255, PICTURE) < 0.5


def in_order(axes, stack=STACK):
    return stack.transpose(["ZYXC".index(axis) for axis in axes.replace("S", "C")])


def tiff(axes, **options):
    options |= {} if "S" in axes or "imagej" in options else {"photometric": "minisblack"}
    return lambda path: tifffile.imwrite(path, in_order(axes), metadata={"axes": axes}, **options)


def by_xarray(dims, version):
    array = xr.DataArray(in_order("ZCYX"), dims=dims, name="image")
    return lambda path: array.to_zarr(path, zarr_format=version, consolidated=False)


def ome_zarr(path, array=None, version=2, colors=("FF0000", "00FF00", "0000FF")):
    array = in_order("CZYX")[None] if array is None else array
    axes, levels = [{"name": name} for name in "tczyx"], [{"path": "0"}, {"path": "1"}]
    about = {
        "multiscales": [{"axes": axes, "datasets": levels}],
        "omero": {"channels": [{"color": color} for color in colors]},
    }
    attributes = about if version == 2 else {"ome": about}
    root = zarr.create_group(path, zarr_format=version, attributes=attributes)
    root.create_array("0", data=array), root.create_array("1", data=array[..., ::2, ::2])


def reversed_luts(path):
    tables = [np.outer(color, np.arange(256)).astype("u1") for color in np.eye(3)[::-1]]
    about = {"axes": "ZCYX", "LUTs": tables}
    tifffile.imwrite(path, in_order("ZCYX")[:, ::-1], imagej=True, metadata=about)


def page_by_page(path):
    for picture in STACK:
        tifffile.imwrite(path, picture, append=True)


STACKS = {
    "imagej.tif": tiff("ZCYX", imagej=True),
    "one_header.tif": tiff("ZCYX", imagej=True, truncate=True),
    "blue_first.tif": reversed_luts,
    "czyx.ome.tif": tiff("CZYX"),
    "rgb.ome.tif": tiff("ZYXS", compression="zlib"),
    "channels_last.tif": tiff("ZYXC"),
    "volume.tif": tiff("ZYXS", volumetric=True, tile=(2, 32, 32)),
    "appended.tif": page_by_page,
    "plain.zarr": lambda path: zarr.save_array(path, STACK),
    "plain_v2.zarr": lambda path: zarr.save_array(path, STACK, zarr_format=2),
    "named.zarr": lambda path: zarr.create_array(
        path, data=in_order("CZYX"), dimension_names=[*"CZYX"]
    ),
    "xarray.zarr": by_xarray(list("zcyx"), 3),
    "xarray_v2.zarr": by_xarray(list("zcyx"), 2),
    "unnamed.zarr": by_xarray(None, 3),
    "v04.ome.zarr": ome_zarr,
    "v05.ome.zarr": lambda path: ome_zarr(
        path, in_order("CZYX")[None, ::-1], 3, ("0000FF", "00FF00", "FF0000")
    ),
}


@pytest.mark.parametrize("name", STACKS)
def test_z_is_focus_and_c_is_channel(tmp_path, name):
    STACKS[name](tmp_path / name)
    scene = open_scene(tmp_path / name)
    assert np.array_equal(values(scene, "focal_stack"), STACK) and not scene.warnings


@pytest.mark.parametrize("count", [2, 3, 5])
def test_channels_are_one_picture(tmp_path, count):
    planes = np.moveaxis(np.dstack([PICTURE, RAMP, RAMP]), 2, 0)[:count]
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "CYX"})
    scene = open_scene(tmp_path / "a.tif")
    assert np.array_equal(values(scene, "all_focus"), PICTURE * [1, 1, count > 2])
    assert scene.warnings == (("a.tif: not used, of its 5 channels: 4, 5",) if count == 5 else ())


def test_only_the_first_point_in_time_is_used_and_that_is_said(tmp_path):
    film = np.stack([in_order("CZYX"), in_order("CZYX", ~STACK)])
    tifffile.imwrite(
        tmp_path / "a.ome.tif", film, photometric="minisblack", metadata={"axes": "TCZYX"}
    )
    ome_zarr(tmp_path / "b.zarr", film)
    for scene in open_dataset(tmp_path).values():
        assert np.array_equal(values(scene, "focal_stack"), STACK)
        assert "first of 2" in scene.warnings[0] and "time" in scene.warnings[0]
    assert len(open_dataset(tmp_path / "a.ome.tif", layout="pictures")) == 8


def test_axes_and_pixels_that_disagree_get_a_warning(tmp_path):
    unrelated = np.array([texture(seed)[..., 0] for seed in range(3)])
    for axes, frames, doubt in (("ZYX", unrelated, "move"), ("TYX", STACK[..., 0], "in time")):
        tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, metadata={"axes": axes})
        assert doubt in open_scene(tmp_path / "a.tif").warnings[0]
        assert not open_scene(tmp_path / "a.tif", layout="stack").warnings


@pytest.mark.parametrize("name", ["a.png", "a.avif", "a.webp", "a.zarr"])
def test_an_animation_is_like_a_gif(tmp_path, name):
    clip = np.array([WIDE[:, n : n + 80] for n in range(0, 100, 25)])
    if name == "a.zarr":
        zarr.save_array(tmp_path / name, clip)
    else:
        others = [*map(Image.fromarray, clip[1:])]
        save(tmp_path / name, clip[0], save_all=True, append_images=others, quality=95)
    with pytest.raises(InputError, match="--layout pictures"):
        open_scene(tmp_path / name)
    scenes = open_dataset(tmp_path / name, layout="pictures")
    assert distance([values(scene, "all_focus") for scene in scenes.values()], clip) < 5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.tif", {"imagej": True}),
        ("a.tif", {"imagej": True, "truncate": True}),
        ("a.ome.tif", {"byteorder": ">"}),
        ("a.tif", {"compression": "zlib", "bigtiff": True}),
    ],
)
def test_a_tiff_that_is_cut_off_anywhere_is_refused(tmp_path, caplog, name, options):
    tifffile.imwrite(
        tmp_path / name,
        STACK[..., 1],
        photometric="minisblack",
        metadata={"axes": "ZYX"},
        **options,
    )
    whole = (tmp_path / name).read_bytes()
    assert len(open_scene(whole).frames["focal_stack"]) == len(STACK)
    for length in (*range(300, len(whole) - 100, 997), len(whole) - 100):
        with pytest.raises(InputError, match=r"cut off|corrupted"):
            open_scene(whole[:length])
    assert not caplog.records
    tifffile.logger().warning("about a file of the user's own")
    assert len(caplog.records) == 1


@pytest.mark.parametrize("tags", [[(50706, "B", 4, (1, 4, 0, 0))], []], ids=["dng", "other"])
def test_the_preview_of_a_raw_file_is_not_taken_for_its_picture(tags):
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(stream := io.BytesIO()) as file:
        file.write(PICTURE[::2, ::2], subfiletype=1, subifds=1, metadata=None, extratags=tags)
        file.write(np.uint16(PICTURE[..., 1]), photometric="cfa", metadata=None, extratags=pattern)
    with pytest.raises(InputError, match="raw file"):
        open_scene(stream.getvalue())


def test_twelve_bits_with_white_at_zero(tmp_path):
    stored = 4095 - RAMP.astype("u2") * 16
    packed = np.packbits(np.unpackbits(stored.astype(">u2")[..., None].view("u1"), -1)[..., 4:])
    options = {"photometric": "miniswhite", "shape": stored.shape, "dtype": "u2", "metadata": None}
    tifffile.imwrite(
        tmp_path / "a.tif", iter([packed.tobytes().ljust(stored.nbytes, b"\0")]), **options
    )
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(12)
        file.pages[0].tags["StripByteCounts"].overwrite(packed.size)
    assert np.array_equal(
        values(open_scene(tmp_path / "a.tif"), "all_focus")[..., 0], 4095 - stored
    )


@pytest.mark.parametrize(("offset", "gain"), [(29000, 2), (2000, 1), (500, 3)])
def test_a_narrow_band_of_sixteen_bits_looks_like_its_twin(tmp_path, offset, gain):
    twin = np.uint8(np.clip(RAMP * 1.5 - 30, 0, 255))
    tifffile.imwrite(tmp_path / "a.tif", offset + gain * twin.astype("u2"))
    found = eight_bit(open_scene(tmp_path / "a.tif").frames["all_focus"], twin.shape)
    assert distance(found[0, ..., 0], twin) < 1


@pytest.mark.parametrize(("aspect", "shape"), [("1.777", (32, 57)), ("0.5", (64, 32))])
def test_a_quilt_has_the_aspect_ratio_in_its_name(tmp_path, aspect, shape):
    tile = Image.fromarray(WIDE[:32, :32])
    scene = open_scene(save(tmp_path / f"a_qs7x7a{aspect}.png", np.tile(tile, (7, 7, 1))))
    assert scene.grid_shape == (1, 49) and scene.input_shape == shape
    assert distance(values(scene, "views"), tile.resize(shape[::-1], Image.BILINEAR)) < 1

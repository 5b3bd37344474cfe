"""Every way to keep one scene gives the same pixels, or a message that names the cause."""

import hashlib
import io
import json
import struct
import zlib

import h5py
import numpy as np
import pytest
from PIL import Image
from scenes import disc, focal_slices, save, texture, write_views
from scipy.io import savemat

import lfgraph
from lfgraph import InputError, open_scene

STACK = focal_slices(texture(0), 12)


def views_of(scene):
    return scene.light_field.values[:, :, 0]


def pixels(scene, role):
    return np.asarray(scene.frames[role])


@pytest.mark.parametrize(
    "name",
    [
        lambda s, t: f"2067_{s + 2:02}_{t + 2:02}.png",
        lambda s, t: f"{s + 8}_{t + 8}.png",
        lambda s, t: f"IMG_0002_{5 * s + (4 - t if s % 2 else t) + 1:03}_{s + 1:02}_{t + 1:02}.png",
        lambda s, t: f"out_{s:02}_{t:02}_{-381.9 + s + t / 7:.1f}_{1103.3 - t - s / 3:.1f}.png",
        lambda s, t: f"input_Cam{5 * s + t:03}.png",
        lambda s, t: f"Vue é {s - 2}_{t - 2}.{'PNG' if t % 2 else 'bmp'}",
        lambda s, t: f"{5 * s + t + 1}.png",
        lambda s, t: f"view_{s + 1}{t + 1}.png",
        lambda s, t: f"view{s:02}{t:02}.png",
    ],
)
def test_views_under_any_naming(small, tmp_path, name):
    write_views(tmp_path, small.views, name)
    for stray in ("Thumbs.db", ".DS_Store", "._0_0.png", "notes.txt"):
        (tmp_path / stray).write_text("stray")
    save(tmp_path / "gt_disp_lowres.pfm", small.disparity)
    scene = open_scene(tmp_path)
    assert scene.light_field.dims == ("s", "t", "focus", "y", "x", "channel")
    assert np.array_equal(views_of(scene), small.views)
    assert "depth" not in scene


@pytest.mark.parametrize(
    "name", ["{s}_{t}.png".format, lambda s, t: f"input_Cam{5 * s + t:03}.png"]
)
@pytest.mark.parametrize("is_cross", [True, False])
def test_a_cross_or_a_row_is_used_as_it_is(small, tmp_path, name, is_cross):
    write_views(tmp_path, small.views, name)
    for s, t in np.ndindex(5, 5):
        if s != 2 and not (is_cross and t == 2):
            (tmp_path / name(s=s, t=t)).unlink()
    views = views_of(open_scene(tmp_path))
    assert views.shape[:2] == ((5, 5) if is_cross else (1, 5))
    assert np.array_equal(views[len(views) // 2], small.views[2])
    assert np.isnan(views[0, 0]).all() == is_cross


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.unlink(), "24 views do not fill a 5x5 grid; row 3, column 1 is missing"),
        (
            lambda file: save(file, texture(0)),
            "3_1.png: sizes differ; it is 64x48, but 0_0.png is 96x96",
        ),
        (lambda file: file.write_bytes(b""), "3_1.png: it is empty, damaged"),
        (
            lambda file: file.write_bytes(file.read_bytes()[:900]),
            "3_1.png: cannot be read .*truncated",
        ),
        (
            lambda file: save(file.with_suffix(".bmp"), texture(0)),
            "two files hold the view at row 3",
        ),
    ],
)
def test_a_damaged_grid_names_the_cause(small, tmp_path, damage, message):
    damage(write_views(tmp_path, small.views) / "3_1.png")
    with pytest.raises(InputError, match=message):
        views_of(open_scene(tmp_path))


def test_nine_views_with_one_index_are_not_reshaped_by_count(small, tmp_path):
    write_views(tmp_path, small.views[:3, :3], lambda s, t: f"view_{3 * s + t}.png")
    with pytest.raises(InputError, match="--grid"):
        open_scene(tmp_path)
    assert np.array_equal(views_of(open_scene(tmp_path, grid=(3, 3))), small.views[:3, :3])


@pytest.mark.parametrize(
    ("layout", "axes"), [("tiles", (0, 2, 1, 3, 4)), ("macropixels", (2, 0, 3, 1, 4))]
)
def test_a_mosaic_keeps_its_sixteen_bits(small, tmp_path, layout, axes):
    deep = small.views.astype(np.uint16) * 251
    file = save(tmp_path / "all.png", deep.transpose(axes).reshape(480, 480, 3))
    assert np.array_equal(views_of(open_scene(file, layout=layout, grid=(5, 5))), deep)
    with pytest.raises(InputError, match="do not divide into 7x7"):
        open_scene(file, layout=layout, grid=(7, 7))


@pytest.mark.parametrize(("name", "is_dimmed"), [("a_eslf", True), ("Lenslet 3", False)])
def test_a_lenslet_picture_gives_the_views_that_it_shows(small, tmp_path, name, is_dimmed):
    lens = np.outer(*[np.hanning(9)[2:-2]] * 2) if is_dimmed else np.ones((5, 5))
    views = (small.views * lens[..., None, None, None]).astype(np.uint8)
    if not is_dimmed:  # a sharp scene near the plane of focus
        views = np.broadcast_to(texture(0, (96, 96), 0.5), views.shape)
    file = save(tmp_path / f"{name}.png", views.transpose(2, 0, 3, 1, 4).reshape(480, 480, 3))
    assert np.array_equal(views_of(open_scene(file)), views)
    plain = open_scene(save(file, texture(0, (480, 480))))
    assert "views" not in plain and "--layout macropixels" in plain.warnings[0]


def save_matlab_73(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = array.T
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


WRITERS = {
    "a.npy": lambda path, **arrays: np.save(path, *arrays.values()),
    "a.h5": save_hdf5,
    "old.mat": lambda path, **arrays: savemat(path, arrays),
    "new.mat": save_matlab_73,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_toolbox_array_loses_only_its_weight_channel(small, tmp_path, name):
    views = small.views[:, :3, :, :80].astype(np.uint16) * 257
    WRITERS[name](tmp_path / name, LF=np.concatenate([views, np.ones_like(views[..., :1])], axis=4))
    scene = open_scene(tmp_path / name)
    assert np.array_equal(views_of(scene), views)
    assert np.array_equal(np.asarray(scene.frames["views"][[7, 4]]), views[[2, 1], [1, 1]])


@pytest.mark.parametrize("name", ["old.mat", "new.mat"])
@pytest.mark.parametrize("padding", [np.zeros_like(STACK[:7]), STACK[[0, 1, 2, 3, 4, 4, 4]]])
def test_a_matlab_stack_loses_its_padding(tmp_path, name, padding):
    WRITERS[name](tmp_path / name, img=np.dstack([*STACK[:5], *padding]))
    assert np.array_equal(pixels(open_scene(tmp_path / name), "focal_stack"), STACK[:5])


@pytest.mark.parametrize(("name", "axis"), [("old.mat", -1), ("new.mat", -1), ("a.h5", 0)])
@pytest.mark.parametrize("count", [3, 70])
def test_pictures_that_each_have_depth_are_scenes(tmp_path, name, axis, count):
    pictures = [texture(seed) for seed in range(count)]
    depths = [np.full((48, 64), 1 + seed, "f4") for seed in range(count)]
    arrays = {"images": pictures, "rawDepths": depths[::-1], "depths": depths}
    file = tmp_path / f"nyu_depth_v2_{name}"
    WRITERS[name](file, **{key: np.stack(own, axis) for key, own in arrays.items()})
    *_, last = scenes = list(lfgraph.open_dataset(tmp_path).values())
    assert len(scenes) == count and np.array_equal(last["all_focus"], pictures[-1])
    assert np.array_equal(last["depth"], depths[-1])


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.full((20, 20), {}), allow_pickle=True)
    with pytest.raises(InputError, match="holds no array"):
        open_scene(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["{}.png", "slice {}.png", "7__refocus_{:02}.png", "f_{}.5.png"])
def test_slices_sort_as_numbers(tmp_path, name):
    for index, frame in enumerate(focal_slices(texture(0, (96, 128), 2), 12)):
        save(tmp_path / name.format(index), frame)
    expected = focal_slices(texture(0, (96, 128), 2), 12)
    assert np.array_equal(pixels(open_scene(tmp_path), "focal_stack"), expected)


@pytest.mark.parametrize("name", ["a.tif", "a.gif"])
def test_pages_are_slices(tmp_path, name):
    grey = STACK[:4, ..., 0]
    save(
        tmp_path / name, grey[0], save_all=True, append_images=list(map(Image.fromarray, grey[1:]))
    )
    assert np.array_equal(pixels(open_scene(tmp_path), "focal_stack")[..., 1], grey)


def lfp(contents, payloads):
    data = b"\x89LFP\r\n\x1a\n\0\0\0\1\0\0\0\0"
    for tag, payload in [(b"M", json.dumps(contents).encode()), *((b"C", p) for p in payloads)]:
        data += struct.pack(
            ">12sI80s", b"\x89LF" + tag + b"\r\n\x1a\n", len(payload), sha1(payload).encode()
        )
        data += payload + b"\0" * (-len(payload) % 16)
    return data


def sha1(payload):
    return f"sha1-{hashlib.sha1(payload).hexdigest()}"


@pytest.mark.parametrize("is_new_schema", [False, True])
def test_a_lytro_stack_is_put_in_focus_order(tmp_path, is_new_schema):
    payloads = []
    for level in (10, 200, 90):
        Image.new("RGB", (32, 32), (level,) * 3).save(stream := io.BytesIO(), "JPEG")
        payloads.append(stream.getvalue())
    key = "focus" if is_new_schema else "lambda"
    listed = [{"imageRef": sha1(p), key: f} for p, f in zip(payloads, (-3, 8, 0.5), strict=True)]
    contents = {"picture": {"accelerationArray": [{"vendorContent": {"imageArray": listed}}]}}
    if is_new_schema:
        contents = {"views": [{"accelerations": [{"perImage": listed}]}]}
    (tmp_path / "a.lfp").write_bytes(lfp(contents, payloads))
    scene = open_scene(tmp_path / "a.lfp")
    assert pixels(scene, "focal_stack")[:, 0, 0, 0].tolist() == [200, 90, 10] and scene.far_first

    (tmp_path / "a.lfp").write_bytes(lfp(contents, payloads)[:-100])
    with pytest.raises(InputError, match="truncated"):
        open_scene(tmp_path / "a.lfp")


@pytest.mark.parametrize("focus", [None, "near", float("nan")])
def test_a_lytro_slice_without_a_focus_is_named(tmp_path, focus):
    listed = [{"imageRef": sha1(b"a"), "lambda": 1}, {"imageRef": sha1(b"b"), "lambda": focus}]
    (tmp_path / "a.lfp").write_bytes(lfp({"imageArray": listed}, [b"a", b"b"]))
    with pytest.raises(InputError, match=r"a.lfp: a slice's focus \(lambda\) is not a number"):
        open_scene(tmp_path / "a.lfp")


def test_a_raw_lytro_file_says_what_to_export(tmp_path):
    frame = {"imageRef": sha1(b"raw"), "metadataRef": "sha1-0"}
    (tmp_path / "a.lfp").write_bytes(lfp({"picture": {"frameArray": [{"frame": frame}]}}, [b"raw"]))
    with pytest.raises(InputError, match="raw sensor data; export"):
        open_scene(tmp_path / "a.lfp")


@pytest.mark.parametrize(
    "names", [("left", "Right"), ("im0", "im1"), ("a_left", "a_right"), ("0_L", "0_R")]
)
def test_a_pair_is_a_grid_of_two(tmp_path, names):
    for seed, name in enumerate(names):
        save(tmp_path / f"{name}.png", texture(seed))
    assert np.array_equal(views_of(open_scene(tmp_path)), [[texture(0), texture(1)]])
    save(tmp_path / f"{names[1]}.png", texture(1, (48, 60)))
    with pytest.raises(InputError, match="sizes differ"):
        open_scene(tmp_path)


def test_side_by_side_and_mpo(tmp_path):
    both = np.hstack([texture(0), texture(1)])
    plain = open_scene(save(tmp_path / "a.png", both), layout="side-by-side")
    assert np.array_equal(views_of(plain)[0, 0], texture(0))
    crossed = open_scene(save(tmp_path / "a.jps", both, format="PNG"))
    assert np.array_equal(views_of(crossed)[0, 0], texture(1))
    mpo = save(
        tmp_path / "a.mpo", texture(0), save_all=True, append_images=[Image.fromarray(texture(1))]
    )
    assert np.abs(views_of(open_scene(mpo))[0, 1].astype(int) - texture(1)).mean() < 10


@pytest.mark.parametrize(
    ("mode", "name"),
    [("L", "a.png"), ("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.tif"), ("LA", "a.png")],
)
def test_every_colour_mode_is_rgb(tmp_path, mode, name):
    image = Image.fromarray(texture(0)).convert(mode)
    image.save(tmp_path / name)
    assert np.array_equal(pixels(open_scene(tmp_path / name), "all_focus")[0], image.convert("RGB"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, orientation, name):
    from PIL.ImageOps import exif_transpose

    exif = Image.Exif()
    exif[0x0112] = orientation
    file = save(tmp_path / name, texture(0), exif=exif)
    assert np.array_equal(
        pixels(open_scene(file), "all_focus")[0], exif_transpose(Image.open(file))
    )


def test_our_own_folder(small, tmp_path):
    picture, depth, mask = disc(0)
    write_views(tmp_path / "Views", small.views)
    for index, frame in enumerate(STACK):
        save(tmp_path / "focal_stack" / f"{index}.png", frame)
    save(tmp_path / "all_focus.png", picture), save(tmp_path / "mask.png", mask)
    rows = np.arange(64 * 80, dtype="<f4").reshape(64, 80) + depth
    (tmp_path / "depth.pfm").write_bytes(b"Pf\n80 64\n-1.0\n" + rows[::-1].tobytes())
    scene = open_scene(tmp_path)
    assert scene.name == tmp_path.name and scene.input_shape == (64, 80)
    assert np.array_equal(scene["depth"], rows) and np.array_equal(scene["mask"] > 0, mask)
    assert np.array_equal(views_of(scene), small.views)
    assert scene["focal_stack"].shape == (1, 1, 12, 48, 64, 3)


def header_only_png(path, width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT")
    parts = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("names", "size", "message"),
    [
        (["a"], (15, 400), "limit of 16 px"),
        (["a"], (15000, 14000), "limit of 200 megapixels"),
        (["left", "right"], (33000, 64), "33000x64 px are too long to be matched"),
        (["a"], (60000, 60000), "limit of 200 megapixels"),
        ([f"{s}_{t}" for s in range(34) for t in range(34)], (20, 20), "limit of 33x33"),
        ([f"slice_{index}" for index in range(257)], (20, 20), "limit of 256"),
        ([f"{s}_{t}" for s in range(7) for t in range(7)], (12000, 12000), "limit of 16 GiB"),
    ],
)
def test_limits_are_met_from_headers_alone(tmp_path, names, size, message):
    for name in names:
        header_only_png(tmp_path / f"{name}.png", *size)
    with pytest.raises(InputError, match=message):
        open_scene(tmp_path)


def test_arrays_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match=r"needs numbers of shape \(s, t, y, x"):
        lfgraph.scene_from_arrays(views=texture(0))
    with pytest.raises(InputError, match="no views, focal stack or picture"):
        lfgraph.scene_from_arrays(depth=disc(0)[1])


def test_whole_and_decimal_numbers_make_one_stack(tmp_path):
    for index, frame in enumerate(STACK):
        save(tmp_path / f"f_{(index - 2) / 4:g}.png", frame)
    assert np.array_equal(pixels(open_scene(tmp_path, layout="stack"), "focal_stack"), STACK)


def test_a_gap_in_a_stack_is_named(tmp_path):
    for index in (0, 1, 3, 4):
        save(tmp_path / f"1__refocus_{index:02}.png", STACK[index])
    assert open_scene(tmp_path).warnings == ("the slices skip number 2",)


def test_an_option_is_obeyed_or_refused(small, tmp_path):
    np.save(tmp_path / "row.npy", small.views.reshape(25, 96, 96, 3))
    assert np.array_equal(views_of(open_scene(tmp_path / "row.npy", grid="5x5")), small.views)
    np.save(tmp_path / "grey.npy", small.views[:3, :3, ..., 0])
    assert open_scene(tmp_path / "grey.npy").grid_shape == (3, 3)
    picture = save(tmp_path / "a.png", texture(0))
    for file, options in (
        (tmp_path / "row.npy", {"grid": (4, 4)}),
        (tmp_path / "grey.npy", {"layout": "stack", "grid": 9}),
        (picture, {"grid": (4, 4)}),
    ):
        with pytest.raises(InputError, match="grid"):
            open_scene(file, **options)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (1, 2, 3, 0), (0, 3, 1, 2)])
def test_a_stack_with_its_axes_in_any_usual_order(tmp_path, axes):
    np.save(tmp_path / "a.npy", STACK.transpose(axes))
    assert np.array_equal(pixels(open_scene(tmp_path / "a.npy"), "focal_stack"), STACK)

"""Pictures, masks and maps give the same values however they are stored."""

import json

import cv2
import numpy as np
import OpenEXR
import pillow_heif
import pytest
import tifffile
from PIL import Image
from scenes import cli, compute, disc, load, save

import lfgraph
from lfgraph import open_scene
from lfgraph.evaluate.scores import score
from lfgraph.files.place import Place
from lfgraph.graphs import scene_graph
from lfgraph.image.scaling import binary_mask
from lfgraph.io.maps import map_frames
from lfgraph.report.lazy_results import methods_in

PICTURE, DEPTH, MASK = disc(0)
PICTURE[:4], PICTURE[-4:] = 0, 255
DEEP, WHITE = PICTURE.astype(np.uint16), MASK * np.uint8(255)
HOT = DEEP * 4
HOT[10, 10] = 65535


def by_opencv(pixels):
    return lambda path: cv2.imwrite(str(path), pixels[..., ::-1])


def with_thumbnail(path):
    with tifffile.TiffWriter(path) as file:
        file.write(PICTURE[::4, ::4], subfiletype=1)
        file.write(PICTURE)


def exr(path, **channels):
    planes = {name: np.ascontiguousarray(plane, "f4") for name, plane in channels.items()}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, planes).write(str(path))


def heic(path, *pictures):
    file = pillow_heif.HeifFile()
    for picture in pictures:
        file.add_from_pillow(Image.fromarray(picture))
    file.save(path, quality=-1, chroma=444)


LINEAR = dict(zip("RGB", np.moveaxis(((PICTURE / 255 + 0.055) / 1.055) ** 2.4, 2, 0), strict=True))
WRITERS = {
    "planar.tif": lambda p: tifffile.imwrite(
        p, np.moveaxis(DEEP * 257, 2, 0), photometric="rgb", planarconfig="separate"
    ),
    "float.tif": lambda p: tifffile.imwrite(p, np.float32(PICTURE / 255), photometric="rgb"),
    "lzw.tif": by_opencv(DEEP * 257),
    "thumbnail.tif": with_thumbnail,
    "twelve_bits.ppm": by_opencv(DEEP * 16),
    "fourteen_bits.png": by_opencv(DEEP * 64),
    "hot_pixel.png": by_opencv(HOT),
    "color.pfm": by_opencv(np.float32(PICTURE / 255)),
    "a.avif": lambda p: save(p, PICTURE, quality=100, subsampling="4:4:4"),
    "a.heic": lambda p: heic(p, PICTURE),
    "renamed.jpg": lambda p: heic(p, PICTURE),
    "a.exr": lambda p: exr(p, **LINEAR),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_picture_in_any_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found = compute(scene_graph(), open_scene(tmp_path / name), "picture")
    assert np.abs(found.astype(int) - PICTURE).mean() < 1


@pytest.mark.parametrize("gain", [1.2, 1.2 / 255, 2.0])
def test_a_picture_that_overshoots_is_clipped(gain):
    found = compute(scene_graph(), lfgraph.scene_from_arrays(all_focus=PICTURE * gain), "picture")
    assert (
        np.abs(found - np.minimum(PICTURE * (gain if gain > 1 else 255 * gain), 255)).max() < 0.51
    )


@pytest.mark.parametrize("channel", ["Z", "Y", "View Layer.Depth.Z"])
def test_depth_in_exr(tmp_path, channel):
    metres = np.float32(np.where(MASK, 1.5, 1e10))
    save(tmp_path / "a.png", PICTURE), exr(tmp_path / "a_depth.exr", **{channel: metres})
    scene = open_scene(tmp_path)
    assert np.array_equal(scene["depth"], metres)
    assert np.array_equal(compute(scene_graph(), scene, "depth") > 0.5, MASK)


def test_a_rendering_with_its_own_depth(tmp_path):
    exr(tmp_path / "a.exr", **LINEAR, Z=DEPTH)
    assert np.array_equal(open_scene(tmp_path)["depth"], DEPTH)


def test_a_heic_of_two_eyes_and_one_of_two_scenes(tmp_path):
    heic(tmp_path / "pair.heic", PICTURE, np.roll(PICTURE, -3, 1))
    heic(
        tmp_path / "burst.heic",
        PICTURE,
        np.random.default_rng(0).integers(0, 255, PICTURE.shape, "u1"),
    )
    scenes = lfgraph.open_dataset(tmp_path)
    assert scenes["pair"].is_stereo and "first of 2 pictures" in scenes["burst"].warnings[0]


def palette(path, colors, **options):
    image = Image.fromarray(MASK.astype("u1")).convert("P")
    image.putpalette(colors)
    image.save(path, **options)


RIGHT = np.arange(80) > 40
MARGIN = np.broadcast_to(np.where(np.arange(80) < 5, 0, 255).astype("u1"), MASK.shape)
MASKS = {
    "cutout": lambda p: save(p, np.dstack([PICTURE, WHITE])),
    "black with alpha": lambda p: save(p, np.dstack([0 * PICTURE, WHITE])),
    "grey with alpha": lambda p: save(p, np.dstack([255 + 0 * WHITE, WHITE])),
    "transparent margin": lambda p: save(p, np.dstack([WHITE, MARGIN])),
    "transparent palette": lambda p: palette(p, [255, 255, 255, 255, 0, 0], transparency=0),
    "red on white": lambda p: palette(p, [255, 255, 255, 255, 0, 0]),
    "labels": lambda p: save(p, np.uint8(MASK * (1 + RIGHT))),
    "deep labels": lambda p: save(p, np.uint16(MASK * (1 + 30 * RIGHT))),
    "labels and void": lambda p: save(p, np.uint8(np.where(MARGIN, MASK * (1 + RIGHT), 255))),
    "no label 0": lambda p: save(p, np.uint8(1 + MASK * (1 + RIGHT))),
    "white on 1": lambda p: save(p, np.uint8(1 + 254 * MASK)),
    "white with specks": lambda p: save(p, np.uint8(np.where(MASK, 255, PICTURE[..., 0] % 9 == 0))),
    "colours": lambda p: save(
        p, np.uint8(MASK[..., None] * np.where(RIGHT[:, None], (64, 0, 0), (0, 255, 255)))
    ),
}


def voc_palette(path, labels):
    colors = np.zeros((256, 3), np.uint8)
    colors[[7, 255]] = (128, 128, 128), (224, 224, 192)
    (image := Image.fromarray(labels)).putpalette(colors.tobytes())
    image.save(path)


@pytest.mark.parametrize("kind", ["grey", "palette", "trimap"])
def test_an_unlabelled_rim_does_not_count(tmp_path, kind):
    inside = np.hypot(*(np.indices((200, 240)) - 90)) < 11  # the rim has more pixels than the rest
    rim = cv2.morphologyEx(np.uint8(inside), cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0
    labels = np.where(rim, 3, 2 - inside) if kind == "trimap" else np.where(rim, 255, 7 * inside)
    (tmp_path / "GT").mkdir()
    (voc_palette if kind == "palette" else save)(tmp_path / "GT/a.png", np.uint8(labels))
    maps = {"inner": inside & ~rim, "outer": inside | rim, "wrong": np.roll(inside, 8)}
    for name, values in maps.items():
        save(tmp_path / name / "a.png", values * np.uint8(255))
    scores = lfgraph.score_maps([tmp_path / name for name in maps], tmp_path / "GT")
    inner, outer, wrong = scores["s_measure"].values.ravel()
    assert min(inner, outer) > 0.999 and wrong < 0.9
    halved = binary_mask(*map_frames(Place.at(tmp_path / "GT/a.png").stat(), "mask"))
    assert np.sum(halved != inside) < 0.1 * inside.sum()


def test_lazy_scores_leave_out_an_unlabelled_rim_too(tmp_path):
    radius = np.hypot(*(np.indices((60, 80)) - 30))
    save(tmp_path / "set/GT/a.png", np.uint8(np.select([radius < 14, radius < 18], [7, 255])))
    for name in ("set/RGB/a.png", "maps/a.png"):
        save(tmp_path / name, np.uint8(255 * np.roll(radius < 17, 3)))

    @lfgraph.node(dims=("input_y", "input_x"), pure=True)
    def saliency(picture):
        return picture[..., 0] / 255

    graph, scenes = (
        lfgraph.graphs.scene_graph().add(saliency),
        lfgraph.open_dataset(tmp_path / "set"),
    )
    bound, names = graph.bind(scenes), ["s_measure", "mae", "weighted_f", "boundary_iou"]
    expected = lfgraph.score_maps(tmp_path / "maps", tmp_path / "set/GT")[names].to_dataarray()
    assert bound["truth"].dtype == bool and expected.sel(variable="mae") > 0
    for given in (
        [bound],
        [bound["saliency"], bound["truth"]],
        [lfgraph.regrid(bound[["saliency", "truth"]])],
        [graph.bind(scenes, shape=(60, 80))],
    ):
        assert np.allclose(
            lfgraph.score(*given)[names].to_dataarray().squeeze(), expected.squeeze()
        )
    (mask,) = methods_in(bound)["map"].masks["a"]  # as a report or a figure reads it
    found = score(np.roll(radius < 17, 3).astype(float), mask)
    assert found["mae"] == pytest.approx(expected.sel(variable="mae").item())


def test_labels_without_a_background_are_refused(tmp_path):
    save(tmp_path / "maps/a.png", WHITE), save(tmp_path / "GT/a.png", np.uint8(1 + (RIGHT | MASK)))
    with pytest.raises(lfgraph.InputError, match="make the background 0"):
        lfgraph.score_maps(tmp_path / "maps", tmp_path / "GT")


@pytest.mark.parametrize("kind", MASKS)
def test_a_perfect_map_scores_1_against_any_mask(tmp_path, kind):
    save(tmp_path / "maps/a.png", WHITE), (tmp_path / "GT").mkdir()
    MASKS[kind](tmp_path / "GT/a.png")
    assert lfgraph.score_maps(tmp_path / "maps", tmp_path / "GT")["mae"].item() == 0
    if "alpha" in kind or kind == "cutout":
        assert lfgraph.score_maps(tmp_path / "GT", tmp_path / "maps")["mae"].item() == 0


@pytest.mark.parametrize("count", [1, 3])
def test_maps_with_an_ending_or_another_aspect_ratio(tmp_path, count):
    for index in range(count):
        save(tmp_path / f"GT/{index}.png", WHITE)
        save(
            tmp_path / f"m/{index}_sal_fuse.png",
            cv2.resize(WHITE, (80, 40) if index == 0 else (51, 41)),
        )
    result = cli("eval", tmp_path / "m", "--masks", tmp_path / "GT", "--json")
    assert json.loads(result.stdout)["scored"] == count and result.exit_code == 0
    assert result.stderr.count("another aspect ratio") == 1 and "the map of 0 " in result.stderr


def test_what_was_erased_stays_so(run, out, tmp_path):
    alpha = np.where(RIGHT, 0, 255) + 0 * WHITE
    for seed in (0, 1):
        hidden = np.where(RIGHT[:, None], 200 * seed, PICTURE)
        save(tmp_path / f"in/{'ab'[seed]}.png", np.dstack([hidden, alpha]).astype("u1"))
    run("ft", tmp_path / "in", write=["cutout", "overlay"])
    cutout = load(out / "cutouts/a.png")
    assert cutout[:, ~RIGHT, 3].any() and not cutout[:, RIGHT].any()
    assert np.array_equal(load(out / "overlays/a.png"), load(out / "overlays/b.png"))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"keep_rgb": True}])
def test_a_jpeg_is_read_as_pillow_reads_it_and_half_of_one_is_refused(tmp_path, options):
    file = tmp_path / "a.jpg"
    Image.fromarray(PICTURE).save(file, comment=b"\xff\xd9", **options)
    assert np.array_equal(open_scene(file)["all_focus"], Image.open(file))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(lfgraph.InputError, match="truncated"):
        open_scene(file)["all_focus"].compute()

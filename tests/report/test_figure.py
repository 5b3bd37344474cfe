"""The paper's grid of pictures, and the plots."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image
from scenes import cli, disc, load, save, write_rgbd_set

import lfgraph
from lfgraph.evaluate.compare import as_dataset
from lfgraph.evaluate.scores import score
from lfgraph.graphs import scene_graph
from lfgraph.report import figures


def cells(path, shape=(64, 80)):
    """The red channel of each cell in the last row, at the scene's size."""
    height = round(420 * shape[0] / shape[1])
    last = load(path)[-height:, :, 0]
    each = (last[:, left : left + 420] for left in range(0, last.shape[1], 429))
    return [np.array(Image.fromarray(cell).resize(shape[::-1])) for cell in each]


def agrees(cell, expected):
    return np.mean((cell > 127) == expected) > 0.97


def left_half(all_focus):
    return np.broadcast_to(np.arange(all_focus.shape[1]) < 40, all_focus.shape[:2])


def saliency(all_focus, *, shift: int = 0):
    return np.roll(all_focus[..., 0] > 150, shift, axis=1)


MINE = scene_graph().replace("depth", left_half).add(saliency)


def test_the_depth_column_is_the_runs(run, out, tmp_path):
    run(MINE, keep=["depth"])
    lfgraph.write_figure(out, tmp_path / "kept.png", scenes=["s1"])
    assert agrees(cells(tmp_path / "kept.png")[1], left_half(disc(1)[0]))

    run(lfgraph.graphs.color_model("ft").set("depth", near="dark"), out=tmp_path / "set_dark")
    lfgraph.write_figure(tmp_path / "set_dark", tmp_path / "set.png", scenes=["s1"])
    assert agrees(cells(tmp_path / "set.png")[1], ~disc(1)[2])

    run(MINE, out=tmp_path / "unkept")
    lfgraph.write_figure(tmp_path / "unkept", tmp_path / "unkept.svg", scenes=["s1"])
    assert "built-in depth" in (tmp_path / "unkept.svg").read_text()

    run(lfgraph.graphs.tang2015(), out=tmp_path / "tang")
    lfgraph.write_figure(tmp_path / "tang", tmp_path / "tang.svg", scenes=["s1"])
    assert "built-in depth" not in (tmp_path / "tang.svg").read_text()


def test_lazy_results_of_mixed_sizes_compute_only_the_rows(rgbd, calls, tmp_path):
    write_rgbd_set(rgbd, 1, ["large"], shape=(90, 96))
    lazy = MINE.bind(lfgraph.open_dataset(rgbd))
    assert lfgraph.write_figure(lazy, tmp_path / "a.png", scenes=["s1"]) == ["s1"]
    assert calls.count("saliency") == 1
    picture, depth, mask, found = cells(tmp_path / "a.png")
    assert all(agrees(cell, disc(1)[2]) for cell in (mask, found))
    assert agrees(depth, left_half(disc(1)[0])) and agrees(picture - 30, disc(1)[2])


def test_lazy_results_beside_a_run_swept_and_alone(run, rgbd, out, tmp_path):
    run(MINE)
    scenes, truth = lfgraph.open_dataset(rgbd), disc(2)[2]
    save(rgbd / "GT/s2.png", np.roll(truth, 9, axis=1))
    swept = MINE.sweep("saliency", shift=[9, 20]).bind(scenes)
    methods = {"swept": swept["saliency"], "run": lfgraph.open_run(out)}
    assert lfgraph.write_figure(methods, tmp_path / "a.png", gains=3) == ["s2"]
    for cell, shift in zip(cells(tmp_path / "a.png")[3:], (9, 20, 0), strict=True):
        assert agrees(cell, np.roll(truth, shift, axis=1))
    assert lfgraph.write_figure(MINE.bind(scenes["s3"]), tmp_path / "b.png") == ["s3"]
    stored = lfgraph.open_run(out).to_dataset()
    assert len(lfgraph.write_figure(stored, tmp_path / "c.png")) == 4
    with pytest.raises(lfgraph.InputError, match="holds no map"):
        lfgraph.write_figure(swept[["depth"]], tmp_path / "d.png")


def test_scenes_are_named_with_commas_or_in_a_file(tmp_path):
    masks = write_rgbd_set(tmp_path / "set", 3, ["a", "b", "cat, black"]) / "GT"
    (tmp_path / "list.txt").write_text("cat, black\nb\n")
    asked = {"cat, black": "cat, black", "b,a": "b, a", tmp_path / "list.txt": "cat, black, b"}
    for scenes, drawn in asked.items():
        result = cli("figure", masks, "--scenes", scenes, "--out", tmp_path / "a.png")
        assert result.stdout.endswith(f"with {drawn}\n")


def test_the_legend_of_many_methods_leaves_the_curves_free():
    truth = disc(0)[2]
    each = [score(np.roll(truth, shift), truth) for shift in range(12)]
    for figure in figures.curves(
        as_dataset([f"method {n}" for n in range(12)], {"a": each})
    ).values():
        figure.draw_without_rendering()
        legend = figure.legends[0].get_window_extent()
        assert not legend.overlaps(figure.axes[0].get_window_extent())
        assert figure.bbox.contains(*legend.min) and figure.bbox.contains(*legend.max)


def write_font(path, character):
    """A font whose one glyph is a filled square."""
    pen, builder = TTGlyphPen(None), FontBuilder(1000, isTTF=True)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap({ord(character): "square"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=900, descent=0)
    builder.setupNameTable({"familyName": "Square", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_in_other_scripts_use_an_installed_font_or_say_so(
    rgbd, tmp_path, monkeypatch, caplog
):
    known, unknown = "\U0003134a", "\U0003134b"  # a rare Chinese character, and none at all
    font = write_font(tmp_path / "square.ttf", known)
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: [font])
    lfgraph.write_figure({known: rgbd / "GT"}, tmp_path / "a.png", scenes=["s0"])
    assert np.sum(load(tmp_path / "a.png")[:60, :, 0] < 50) > 900 and not caplog.text
    lfgraph.write_figure({unknown: rgbd / "GT"}, tmp_path / "a.svg", scenes=["s0"])
    assert f">{unknown}<" in (tmp_path / "a.svg").read_text("utf-8") and not caplog.text
    lfgraph.write_figure({unknown: rgbd / "GT"}, tmp_path / "a.pdf", scenes=["s0"])
    assert caplog.text.count("no installed font has") == 1

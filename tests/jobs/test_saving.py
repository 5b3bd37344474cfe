"""One cut-out in one file, from Python and from the command."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import disc, load, save
from typer.testing import CliRunner

import lfgraph
from lfgraph.cli import app
from lfgraph.image.color import ADOBE_RGB, profile_of
from lfgraph.io.encoding import png

PICTURE, _, MASK = disc(0)
PROFILE = profile_of(ADOBE_RGB, 2.2)


@pytest.mark.parametrize("pixels", [PICTURE, PICTURE * np.uint16(256) + 7], ids=["8", "16"])
def test_a_cutout_is_saved_with_its_bits_profile_and_resolution(tmp_path, pixels):
    (tmp_path / "a.png").write_bytes(png(pixels, icc_profile=PROFILE, dpi=(300, 300)))
    cutout = lfgraph.detect(tmp_path / "a.png", graph="ft")["cutout"][1:]
    lfgraph.save_picture(cutout, file := tmp_path / "new/cutout.png")
    saved = cv2.cvtColor(cv2.imread(str(file), cv2.IMREAD_UNCHANGED), cv2.COLOR_BGRA2RGBA)
    assert saved.dtype == pixels.dtype and np.array_equal(saved, cutout)
    with Image.open(file) as opened:
        assert opened.info["icc_profile"] == PROFILE and round(opened.info["dpi"][0]) == 300


@pytest.mark.parametrize(
    ("variable", "name", "message"), [("cutout", "a.jpg", "as PNG"), ("mask", "a.png", "RGBA")]
)
def test_what_cannot_be_saved_is_refused(tmp_path, variable, name, message):
    with pytest.raises(lfgraph.InputError, match=message):
        lfgraph.save_picture(lfgraph.detect(PICTURE, graph="ft")[variable], tmp_path / name)


def detect(*words):
    return CliRunner().invoke(app, ["detect", *map(str, words)])


@pytest.mark.network
def test_the_command_writes_one_file_and_replaces_only_its_own(tmp_path):
    file, out = save(tmp_path / "a.png", PICTURE), tmp_path / "one.png"
    for _ in range(2):
        assert detect(file, "--out", out).exit_code == 0
    assert np.mean((load(out)[..., 3] > 127) == MASK) > 0.98
    for foreign in (file, save(tmp_path / "b.png", PICTURE)):
        assert detect(file, "--out", foreign).exit_code == 2
        assert np.array_equal(load(foreign), PICTURE)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.png --out one.jpg", "as PNG"),
        ("a.png --out one.png --write mask", "need a folder"),
        ("a.png other.png --layout pictures --out one.png", "2 scenes for one file"),
    ],
)
def test_the_command_says_why_one_file_will_not_do(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.png", PICTURE)
    save(tmp_path / "other.png", disc(1)[0])
    result = detect(*words.split())
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.cluster
def test_a_click_into_an_earlier_folder_says_how_to_replace_it(tmp_path, run, out):
    run("ft", file := save(tmp_path / "a.png", PICTURE))
    result = detect(file, "--point", "5,5", "--out", out)
    assert result.exit_code == 2 and "other clicks or settings; add --force" in result.stderr

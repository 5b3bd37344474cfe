"""The true disparity that benchmarks put beside their views."""

import cv2
import numpy as np
import pytest
from scenes import save, texture, write_views

from lfgraph import open_dataset, open_run, open_scene

TRUTH = np.linspace(-1, 2, 48 * 64, dtype="f4").reshape(48, 64)
MIDDLEBURY = "cam0=[500 0 30; 0 500 20; 0 0 1]\r\ndoffs=10\r\nbaseline=200\r\n"


def write_pair(folder, calibration=MIDDLEBURY):
    for eye in (0, 1):
        save(folder / f"im{eye}.png", np.roll(texture(0), -3 * eye, 1))
    (folder / "calib.txt").write_text(calibration)
    return folder


def test_the_files_of_hci(tmp_path):
    write_views(tmp_path, np.broadcast_to(texture(0), (2, 2, 48, 64, 3)))
    for name, truth in (("gt_disp_lowres", TRUTH), ("gt_disp_highres", 10 * TRUTH)):
        cv2.imwrite(str(tmp_path / f"{name}.pfm"), truth)
    scenes = open_dataset(tmp_path)
    scene = open_scene(scenes)
    assert np.array_equal(scene["true_disparity"], TRUTH)
    assert scenes.unused == [f"{tmp_path}/gt_disp_highres.pfm"]
    assert all(value is not scene.frames["true_disparity"] for value in scene.sources().values())


@pytest.mark.parametrize("name", ["disp0", "disp0GT"])
def test_the_files_of_middlebury(tmp_path, name):
    cv2.imwrite(str(write_pair(tmp_path) / f"{name}.pfm"), TRUTH)
    scene = open_scene(tmp_path)
    assert np.array_equal(scene["true_disparity"], TRUTH)


def test_a_truth_in_16_bits_is_kittis(tmp_path):
    levels = np.uint16(256 * (TRUTH + 2))
    levels[0] = 0
    truth = open_scene(save(write_pair(tmp_path) / "disp_gt.png", levels).parent)["true_disparity"]
    assert np.isnan(truth[0]).all() and np.allclose(truth[1:], TRUTH[1:] + 2, atol=1 / 256)


def test_distances_are_outdated_once_the_calibration_changes(run, out, tmp_path):
    def status():
        return open_run(out).records["pair"]["status"]

    def nearest():
        return np.nanmin(cv2.imread(str(out / "distance/pair.pfm"), cv2.IMREAD_UNCHANGED))

    folder = write_pair(tmp_path / "pair")
    run("ft", folder, write=["distance"])
    before = nearest()
    (folder / "calib.txt").touch()
    assert status() == "done"
    (folder / "calib.txt").write_text(MIDDLEBURY.replace("baseline=200", "baseline=400"))
    assert status() == "outdated"
    run("ft", folder)
    assert status() == "done" and nearest() == pytest.approx(2 * before)

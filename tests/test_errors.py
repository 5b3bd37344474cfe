"""The wording that many messages share."""

from pathlib import Path

import lfgraph
from lfgraph.errors import unknown


def test_an_unknown_name_is_matched_in_any_case():
    assert unknown("input", "Lab", ["lab", "depth"]).endswith("did you mean 'lab'?")
    assert unknown("scene", "img", ["IMG", "depth"]).endswith("did you mean 'IMG'?")


def test_of_many_names_only_the_nearest_are_listed():
    message = unknown("input", "zone", [*(f"cue{at}" for at in range(99)), "zoning_map"])
    assert "of 100 are: zoning_map, " in message and message.count(",") == 4
    assert unknown("input", "zone", ["b", "a"]).endswith("there are: a, b.")


def test_no_message_installs_lfgraph_by_name():
    files = Path(lfgraph.__file__).parent.rglob("*.py")
    assert not [file for file in files if "lfgraph[" in file.read_text(encoding="utf-8")]

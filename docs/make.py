"""Write the parts of the manual that come from the code.

python docs/make.py             nodes.md and multicue.svg
python docs/make.py pictures    also the README's picture; it needs the extra `semantic`
"""

import inspect
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import lfgraph.nodes
from lfgraph.graphs import multicue

HERE = Path(__file__).parent
HEAD = """# Node reference

`python docs/make.py` writes this page from the docstrings. A heading is a function in
`lfgraph.nodes`. `lfgraph graph NAME` shows which functions a graph uses, and under which
output name their parameters are set. An input in brackets is optional.
"""


def node_reference():
    parts = [HEAD]
    for found in walk_packages(lfgraph.nodes.__path__, "lfgraph.nodes."):
        if "._" not in found.name:
            module = import_module(found.name)
            own = (v for v in vars(module).values() if getattr(v, "__module__", "") == found.name)
            if entries := [entry(value.node) for value in own if hasattr(value, "node")]:
                title = found.name.removeprefix("lfgraph.nodes.")
                parts += [f"## {title}\n\n{inspect.getdoc(module)}\n", *entries]
    return "\n".join(parts)


def entry(node):
    inputs = [f"[`{name}`]" if name in node.optional else f"`{name}`" for name in node.inputs]
    inputs += [f"the group `{group}`" for group in node.gather.values()]
    parameters = [
        f"`{name}`" if value is inspect.Parameter.empty else f"`{name}={value!r}`"
        for name, value in node.parameters.items()
    ]
    lines = [
        f"- Makes `{node.name}` ({', '.join(node.dims)}), {node.dtype}, from {', '.join(inputs)}"
    ]
    lines += [f"- Parameters: {', '.join(parameters)}"] * bool(parameters)
    return "\n".join([f"### {node.label}\n", f"{inspect.getdoc(node.function)}\n", *lines, ""])


def pictures():
    """Three graphs side by side, on scenes that ship with scikit-image."""
    from matplotlib.figure import Figure
    from skimage.data import coffee

    from lfgraph.graphs import semantic, stereo

    figure = Figure((10, 3.65), layout="constrained")
    rows = figure.subplots(2, 5, height_ratios=(1.47, 1))
    scenes = {
        "light field": lfgraph.demo_scene(objects=2),
        "plain picture": lfgraph.scene_from_arrays(all_focus=coffee()),
    }
    for row, (kind, scene) in zip(rows, scenes.items(), strict=True):
        result = stereo().bind(scene)
        has_depth = "views" in scene
        shown = {
            kind: result["all_focus"],
            "derived depth" if has_depth else "no depth": result["depth"],
        }
        shown |= {g.__name__: g().bind(scene)["saliency"] for g in (multicue, stereo, semantic)}
        for axes, (title, array) in zip(row, shown.items(), strict=True):
            axes.imshow(array.values, cmap="viridis" if title == "derived depth" else "gray")
            axes.set_title(title, fontsize=10)
            axes.set_axis_off()
    figure.savefig(HERE / "graphs.jpg", dpi=120, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    (HERE / "nodes.md").write_text(node_reference(), "utf-8")
    (HERE / "multicue.svg").write_text(multicue().draw(), "utf-8")
    if sys.argv[1:] == ["pictures"]:
        pictures()

"""Write the parts of the manual that come from the code.

python docs/make.py             api.md, nodes.md and multicue.svg
python docs/make.py pictures    also the README's picture
"""

import inspect
import re
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from textwrap import dedent, indent

import lfgraph
from lfgraph.core.stages import STAGES
from lfgraph.graphs import multicue

HERE = Path(__file__).parent
API = """# Python reference

`python docs/make.py` writes this page from the docstrings, so `help()` shows the same text. The
examples are run as tests. They assume `import lfgraph`, `import numpy as np`, and a Dask `client`,
which you may leave out.
"""
TOPICS = {
    "One capture": "detect save_picture",
    "Scenes": "open_scene scene_from_arrays render_light_field demo_scene save_scene refocus Scene",
    "Graphs": "Graph graphs.CueGraph node wire note Node regrid Cache",
    "Built-in graphs": " ".join(f"graphs.{n}" for n in lfgraph.graphs.__all__ if n.islower()),
    "Data sets": "open_dataset run_dataset ingest open_run DataSet Cluster RunSummary Run",
    "Scores": "score_maps score score_disparities summarize score_table majority_vote",
    "Pictures": "show explore write_report write_figure",
    "Learning": "learned train cross_validate tune torch_dataset Tuning TorchDataset",
    "Experiments": "ablate Ablation",
    "Errors": "LfgraphError InputError GraphError RunStopped",
}
NODES = """# Node reference

`python docs/make.py` writes this page from the docstrings. The nodes are in the order of the
pipeline, each under its module in `lfgraph.nodes`. `lfgraph graph NAME` shows which nodes a graph
uses. A parameter is set under the name of the node's output, as in
`--set regions.region_size=200`.
"""


def nodes_by_module():
    found = {}
    for info in walk_packages(lfgraph.nodes.__path__, "lfgraph.nodes."):
        if "._" not in info.name:
            own = (v for v in vars(import_module(info.name)).values() if inspect.isfunction(v))
            nodes = [v for v in own if hasattr(v, "node") and v.__module__ == info.name]
            found[info.name.removeprefix("lfgraph.nodes.")] = nodes
    return {module: nodes for module, nodes in found.items() if nodes}


def node_reference():
    parts, modules = [NODES, contents(STAGES)], nodes_by_module()
    for stage, names in STAGES.items():
        parts.append(f"## {stage}\n")
        for name in names.split():
            for module in [m for m in modules if m.partition(".")[0] == name]:
                parts += [entry(f"{module}.{f.__name__}", f, "###") for f in modules.pop(module)]
    assert not modules, f"give {list(modules)} a stage"
    return "\n".join(parts)


def api_reference():
    parts = [API, contents(TOPICS)]
    for topic, names in TOPICS.items():
        parts.append(f"## {topic}\n")
        for name in names.split():
            value = getattr(lfgraph.graphs if "." in name else lfgraph, name.rpartition(".")[2])
            parts.append(entry(name, value, "###"))
            for method, function in vars(value).items() if inspect.isclass(value) else ():
                if inspect.isfunction(function) and "Returns\n" in (function.__doc__ or ""):
                    parts.append(entry(f"{name}.{method}", function, "####"))
    return "\n".join(parts)


def contents(titles):
    return " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in titles) + "\n"


def entry(name, value, level):
    """A NumPy-style docstring as Markdown, under the call's signature."""
    text, *sections = re.split(r"\n\n([A-Z][\w ]+)\n-+\n", inspect.getdoc(value))
    parts = [f"{level} {name}"]
    if inspect.isfunction(value):
        taken = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in taken])
        parts.append(f"`{value.__name__}{bare}`")
    parts.append(fenced(text))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body}\n```")
        else:
            parts += [f"{title}:", "\n".join(map(list_item, re.split(r"\n(?=\S)", body)))]
    return "\n\n".join(parts) + "\n"


def fenced(text):
    return re.sub(r"(?ms)^===.*^===.*?$", lambda table: f"```\n{table[0]}\n```", text)


def list_item(item):
    """A parameter or a result. Its further paragraphs and tables are indented under it."""
    head, _, description = item.partition("\n")
    first, _, rest = dedent(description).partition("\n\n")
    return f"- `{head}` {' '.join(first.split())}\n\n{indent(fenced(rest), '  ')}".rstrip()


def pictures():
    """What `detect` gives, on photographs that ship with scikit-image."""
    from matplotlib.figure import Figure
    from skimage.data import coffee

    from lfgraph.scenes.motorcycle import motorcycle_light_field

    scene = motorcycle_light_field(shape=(500, 741))
    cup, found = lfgraph.detect(coffee()), lfgraph.detect(scene)
    shown = {
        "a light field: the central view": found["picture"],
        "its cut-out": found["cutout"],
        "its disparity": found["disparity"],
        "refocused": found["refocused"],
        "a photograph": coffee(),
        "and its cut-out": cup["cutout"],
    }
    figure = Figure((9, 4.9), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=(2.9, 1.6))
    panels = [*top.subplots(1, 2), *bottom.subplots(1, 4)]
    for axes, (title, array) in zip(panels, shown.items(), strict=True):
        axes.imshow(array)
        axes.set_title(title, fontsize=12)
        axes.set(xticks=[], yticks=[], facecolor="#9fd8e8")
    figure.savefig(HERE / "detect.jpg", dpi=110, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    (HERE / "api.md").write_text(api_reference(), "utf-8")
    (HERE / "nodes.md").write_text(node_reference(), "utf-8")
    (HERE / "multicue.svg").write_text(multicue().draw(), "utf-8")
    if sys.argv[1:] == ["pictures"]:
        pictures()

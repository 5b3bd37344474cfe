"""Look at a graph's intermediate arrays, computing only what each needs.

python inspect_lazily.py [SCENE]
"""

import sys

import lfgraph
from lfgraph.graphs import multicue

scene = lfgraph.open_scene(sys.argv[1]) if sys.argv[1:] else lfgraph.demo_scene(side=160)
result = multicue().bind(scene)  # nothing is read, and nothing runs
print(list(result.data_vars))
print(result.attrs["derived"])

# Asked for together, outputs share their work. Neither flow is needed for these two.
early = result[["depth", "regions"]].compute()
print("regions:", early["regions"].max().item() + 1)

# Go on from a value of your own: what came before it does not run again.
layered = multicue().pin("depth", early["depth"].round()).bind(scene)
lfgraph.show(layered["contrast"], out="contrast.png")

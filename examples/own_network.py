"""Cross-validate a small network on the focal stack, and compare it with two built-in graphs."""

from torch import nn

import lfgraph


def block(inputs, outputs, stride=1, dilation=1):
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class FocusNet(nn.Module):
    """Features of how each slice differs from the mean slice, and then their context."""

    def __init__(self, slices=6):
        super().__init__()
        self.each = block(3, 6, stride=2)
        context = [block(24, 24, dilation=dilation) for dilation in (2, 4, 8, 1)]
        self.join = nn.Sequential(block(6 * slices, 24, stride=2), *context, nn.Conv2d(24, 1, 1))

    def forward(self, stack):  # (batch, focus, channel, y, x)
        features = self.each((stack - stack.mean(1, keepdim=True)).flatten(0, 1))
        return self.join(features.unflatten(0, (len(stack), -1)).flatten(1, 2))


for seed in range(40):
    family = ("plain", "camouflaged", "poster", "occluded")[seed % 4]
    scene = lfgraph.demo_scene(side=128, grid=5, seed=seed, family=family)
    lfgraph.save_scene(scene, f"rendered/{scene.name}.zarr", overwrite=True)

net = lfgraph.learned(FocusNet, inputs=["focal_stack"], shape=(128, 128), sizes={"focus": 6})
graph = lfgraph.graphs.scene_graph().add(net)
lfgraph.cross_validate(graph, "rendered", "runs/ours", folds=4, epochs=50, learning_rate=0.01)
for name in ("multicue", "semantic"):
    lfgraph.run_dataset(name, "rendered", f"runs/{name}")

scores = lfgraph.score_maps(["FocusNet=runs/ours", "runs/multicue", "runs/semantic"])
print(lfgraph.score_table(scores, "latex", ["s_measure", "max_f", "max_e", "mae"]))

"""The two loops of SLIC: local k-means in colour and position, then enforcing connectivity."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

F, U = np.float32, np.uint64


@kernel
def cluster(lab: np.ndarray, labels: np.ndarray, compactness: float, iterations: int) -> None:
    """Improve `labels` in place. `lab` is (channel, y, x), with depth as a fourth channel."""
    height, width = labels.shape
    count = labels.max() + 1
    step = np.sqrt(height * width / count)
    spatial = F((compactness / step) ** 2)
    nearest = np.empty((height, width), F)
    for _ in range(iterations):
        centres = _centres(lab, labels, count)
        nearest[:] = 1e30
        for k in range(count):
            size, light, green_red, blue_yellow, near, cy, cx = centres[k]
            if size == 0:
                continue
            left, right = max(int(cx - step), 0), min(int(cx + step) + 1, width)
            for y in range(U(max(int(cy - step), 0)), U(min(int(cy + step) + 1, height))):
                for x in range(U(left), U(right)):
                    dl, da, db = (
                        lab[0, y, x] - light,
                        lab[1, y, x] - green_red,
                        lab[2, y, x] - blue_yellow,
                    )
                    dy, dx = F(np.int32(y)) - cy, F(np.int32(x)) - cx
                    distance = dl * dl + da * da + db * db + spatial * (dy * dy + dx * dx)
                    distance += (lab[3, y, x] - near) ** 2
                    closer = distance < nearest[y, x]
                    labels[y, x] = np.int32(k) if closer else labels[y, x]
                    nearest[y, x] = min(distance, nearest[y, x])


@kernel
def _centres(lab: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Each cluster's size, and its mean L, a, b, depth, y and x."""
    sums = np.zeros((count, 7), F)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            k = U(labels[y, x])
            sums[k, 0] += F(1)
            sums[k, 1] += lab[0, y, x]
            sums[k, 2] += lab[1, y, x]
            sums[k, 3] += lab[2, y, x]
            sums[k, 4] += lab[3, y, x]
            sums[k, 5] += F(y)
            sums[k, 6] += F(x)
    for row in sums:
        row[1:] /= max(row[0], F(1))
    return sums


@kernel
def connect(labels: np.ndarray, smallest: int) -> np.ndarray:
    """Label connected components. Small ones join the earlier neighbour that they touch most."""
    height, width = labels.shape
    pieces = np.full((height, width), -1, np.int32)
    members = np.empty((height * width, 2), np.int32)
    contact = np.zeros(height * width // smallest + 2, np.int32)
    touched = np.empty_like(contact)
    count = 0
    for start_y, start_x in np.ndindex(height, width):
        if pieces[start_y, start_x] >= 0:
            continue
        pieces[start_y, start_x] = count
        members[0, 0], members[0, 1] = start_y, start_x
        size, done, neighbours = 1, 0, 0
        while done < size:
            for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                y, x = members[done, 0] + dy, members[done, 1] + dx
                if not (0 <= y < height and 0 <= x < width):
                    continue
                piece = pieces[y, x]
                if piece < 0 and labels[y, x] == labels[start_y, start_x]:
                    pieces[y, x] = count
                    members[size, 0], members[size, 1] = y, x
                    size += 1
                elif 0 <= piece < count:
                    if contact[piece] == 0:
                        touched[neighbours] = piece
                        neighbours += 1
                    contact[piece] += 1
            done += 1
        if size < smallest and neighbours:
            host = touched[np.argmax(contact[touched[:neighbours]])]
            for member in range(size):
                pieces[members[member, 0], members[member, 1]] = host
        else:
            count += 1
        for neighbour in range(neighbours):
            contact[touched[neighbour]] = 0
    return pieces

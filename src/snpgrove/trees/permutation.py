"""Out-of-bag permutation importance, tree by tree."""

import numpy as np

from snpgrove.arrays import Array, Floats, Indices
from snpgrove.jit import kernel
from snpgrove.trees.chance import draw_next, random_below
from snpgrove.trees.layout import NONE, Trees
from snpgrove.trees.routines import routine


def loss_rises(
    trees: Trees,
    answers: Floats,
    codes: Array,
    truth: Floats,
    leaves: Indices,
    classes: int,
    random: np.random.Generator,
) -> Floats:
    """(trees, features): the rise in each tree's out-of-bag loss when a feature is permuted.

    `answers` is each node's prediction or class, and `leaves` each left-out sample's leaf.
    """
    rises = np.zeros((len(trees), len(codes)))
    state = random.integers(2**64, size=1, dtype=np.uint64)
    scratch = np.empty((2, len(codes)), np.int32)
    for tree, start in enumerate(trees.starts[:-1]):
        rows = np.flatnonzero(leaves[tree] != NONE).astype(np.int32)
        if len(rows):
            _permute(
                trees.nodes[start:], answers[start:], codes, truth, rows,
                leaves[tree] - np.int32(start), classes > 0, state, scratch, rises[tree],
            )  # fmt: skip
    return rises


@routine
def loss(answer: float, truth: float, classify: bool) -> float:
    return 1.0 * (answer != truth) if classify else (answer - truth) ** 2


@kernel
def _permute(
    tree: Array,
    answers: Array,
    codes: Array,
    truth: Array,
    rows: Array,
    leaves: Array,
    classify: bool,
    state: Array,
    scratch: Array,
    rises: Array,
) -> None:
    shifts, turned = scratch[0], scratch[1]
    for drawn in range(len(rows)):
        draw_next(state, rows, drawn)
    for feature in range(len(codes)):
        shifts[feature], turned[feature] = random_below(state, len(rows)), NONE
    for place in range(len(rows)):
        row, index = rows[place], 0
        before = loss(answers[leaves[row]], truth[row], classify)
        while tree[index].left != NONE:
            node = tree[index]
            donor = place + shifts[node.feature]
            code = codes[node.feature, rows[donor - len(rows)]]
            index = node.left + (codes[node.feature, row] > node.bin)
            other = node.left + (code > node.bin)
            if other != index and turned[node.feature] != row:
                turned[node.feature] = row
                while tree[other].left != NONE:
                    step = tree[other]
                    seen = code if step.feature == node.feature else codes[step.feature, row]
                    other = step.left + (seen > step.bin)
                after = loss(answers[other], truth[row], classify)
                rises[node.feature] += (after - before) / len(rows)

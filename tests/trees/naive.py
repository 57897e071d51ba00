"""Trees straight from their definition, and data to grow them on."""

import numpy as np

from snpgrove.trees.binning import bin_columns


def cohort(seed, samples=400, features=12, bins=3):
    """Binned features, of which the first three matter, and an outcome."""
    random = np.random.default_rng(seed)
    calls = random.binomial(2, random.uniform(0.2, 0.5, (features, 1)), (features, samples))
    outcome = calls[0] + 1.5 * (calls[1] == 1) * (calls[2] > 0) + random.normal(size=samples)
    if bins == 3:
        return bin_columns(calls.astype(np.int8), bins), outcome
    return bin_columns(np.float32(calls + random.normal(0, 0.2, calls.shape)), bins), outcome


def squared_error(outputs, weights):
    means = np.average(outputs, axis=1, weights=weights)
    return (weights * (outputs - means[:, None]) ** 2).sum()


def step_gain(left, outputs, weights):
    sides = (squared_error(outputs[:, side], weights[side]) for side in (left, ~left))
    return squared_error(outputs, weights) - sum(sides)


def step_gains(codes, outputs, weights, min_leaf_size=1):
    """Each feature's best gain over all its cuts; -1 if it has none."""
    residuals = weights * (outputs - np.average(outputs, axis=1, weights=weights)[:, None])
    best = np.full(len(codes), -1.0)
    for feature, row in enumerate(codes):
        left = row <= np.unique(row)[:-1, None]
        left = left[np.minimum(left.sum(axis=1), (~left).sum(axis=1)) >= min_leaf_size]
        gains = sum(
            ((side @ residuals.T) ** 2).sum(axis=1) / (side @ weights) for side in (left, ~left)
        )
        best[feature] = gains.max(initial=-1.0)
    return best


def line_gain(values, outcome, weights):
    fitted = np.polyval(np.polyfit(values, outcome, 1, w=np.sqrt(weights)), values)
    return squared_error(outcome[None], weights) - weights @ (outcome - fitted) ** 2


def tree_at(trees, index):
    span = slice(*trees.starts[index : index + 2])
    return trees.nodes[span], trees.values[span]


def members(nodes, codes):
    """For each node, which samples reach it."""
    reached = np.zeros((len(nodes), codes.shape[1]), bool)
    reached[0] = True
    for index, node in enumerate(nodes):
        if node["left"] >= 0:
            left = codes[node["feature"]] <= node["bin"]
            reached[node["left"]] = reached[index] & left
            reached[node["left"] + 1] = reached[index] & ~left
    return reached


def leaves(nodes, codes):
    return np.argmax(members(nodes, codes) & (nodes["left"] < 0)[:, None], axis=0)


def shortfalls(nodes, codes, outputs, weights, min_leaf_size=1):
    """Check each split's gain, and return how far it falls short of the best, as a z score."""
    gaps = []
    for node, reached in zip(nodes, members(nodes, codes) & (weights > 0), strict=True):
        if node["left"] >= 0:
            here = outputs[:, reached], weights[reached]
            left = codes[node["feature"], reached] <= node["bin"]
            assert min(left.sum(), (~left).sum()) >= min_leaf_size
            total = squared_error(*here)
            assert abs(node["gain"] - step_gain(left, *here)) <= 1e-8 * total
            best = step_gains(codes[:, reached], *here, min_leaf_size).max()
            gaps.append((np.sqrt(best) - np.sqrt(node["gain"])) / np.sqrt(total / here[1].sum()))
    return np.array(gaps)

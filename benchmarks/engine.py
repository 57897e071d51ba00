"""Time the tree engine beside its peers, on one thread. docs/evidence/speed.md gives the method."""

import argparse
import os
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.engine_programs import CAUSAL, HELD_OUT, Model, is_installed, time_fit
from benchmarks.processors import AVX2_ALONE
from validation.markdown import markdown

SIZES = (2_235, 3_000), (10_000, 20_000)
HERITABILITY = 0.85
UNBINNED = "scikit-learn", "ranger"


@dataclass(frozen=True)
class Work:
    name: str
    kind: str
    adjusted: bool
    bins: int
    trees: dict  # for each peer, at each size; slow ones get few, or at 0 are left out


EXACT_ON_FLOATS = {"scikit-learn": (16, 4), "ranger": (5, 0)}
BOOSTERS = {"LightGBM": (1_000, 100), "XGBoost": (1_000, 100)}
WORKS = (
    Work("Forest, hard calls", "forest", False, 255,
         {"oneDAL": (32, 2), "scikit-learn": (64, 16), "ranger": (16, 0)}),
    Work("Forest, adjusted, 8 bins", "forest", True, 8, {"oneDAL": (64, 8), **EXACT_ON_FLOATS}),
    Work("Forest, adjusted, 255 bins", "forest", True, 255, {"oneDAL": (32, 4), **EXACT_ON_FLOATS}),
    Work("Forest, permutation, hard calls", "permutation", False, 255, {"ranger": (64, 8)}),
    Work("Boosting, hard calls", "boosting", False, 255, BOOSTERS),
    Work("Boosting, adjusted, 8 bins", "boosting", True, 8, BOOSTERS),
)  # fmt: skip


def simulate(samples, variants):
    """Independent calls, the same less a small fitted ancestry, and an additive trait."""
    random = np.random.default_rng(1)
    shape, limits = (samples + HELD_OUT, variants), random.integers(13, 129, variants, np.uint8)
    calls = sum(
        (random.integers(256, size=shape, dtype=np.uint8) < limits).view(np.int8) for _ in "ab"
    )
    adjusted = np.float32(random.normal(0, 0.03, (shape[0], 4)))
    adjusted = adjusted @ np.float32(random.normal(size=(4, variants))) + calls
    genetic = (calls[:, :CAUSAL] / calls[:, :CAUSAL].std(axis=0)).sum(axis=1)
    noise = random.normal(0, genetic.std() * np.sqrt(1 / HERITABILITY - 1), shape[0])
    return calls, adjusted, genetic + noise


def compare(size, peers):
    calls, adjusted, trait = simulate(*SIZES[size])
    timings = {}

    def timing(program, work, trees):
        model = Model(work.kind, 0 if program in UNBINNED else work.bins, trees)
        key = program, model, work.adjusted
        if key not in timings:
            timings[key] = time_fit(program, model, adjusted if work.adjusted else calls, trait)
        return timings[key]

    for work in WORKS:
        counts = {peer: trees[size] for peer, trees in work.trees.items() if peer in peers}
        rivals = {peer: timing(peer, work, trees) for peer, trees in counts.items() if trees}
        if rivals:
            fastest = min(rivals, key=lambda peer: rivals[peer].seconds / rivals[peer].trees)
            theirs = rivals.pop(fastest)
            yield table_row(work, timing("snpgrove", work, theirs.trees), fastest, theirs, rivals)


def table_row(work, ours, fastest, theirs, others):
    slower = (f"{peer} {one.seconds:.3g} s ({one.trees})" for peer, one in others.items())
    return {
        "Work": work.name,
        "Trees": f"{ours.trees:,}",
        "snpgrove, s": ours.seconds,
        "Fastest peer, s": f"{fastest} {theirs.seconds:.3g}",
        "Speed-up": f"{theirs.seconds / ours.seconds:.1f}×",
        "Held-out R², ours / peer": f"{ours.r2:.3f} / {theirs.r2:.3f}",
        "Recall": f"{ours.recall:.1f} / {theirs.recall:.1f}",
        "Other peers (trees)": ", ".join(slower),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for size, name in enumerate(["small", "large"]):
        parser.add_argument(
            f"--{name}",
            dest="sizes",
            action="append_const",
            const=size,
            help=f"time the {name} size (default: both)",
        )
    known = sorted({peer for work in WORKS for peer in work.trees})
    parser.add_argument("--peers", nargs="+", choices=known, default=known)
    parser.add_argument(
        "--avx2", action="store_true", help="keep snpgrove, but not its peers, from AVX-512"
    )
    arguments = parser.parse_args()
    if arguments.avx2 and not AVX2_ALONE.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2_ALONE)  # read only at import
    sizes, wanted = arguments.sizes or range(len(SIZES)), set(arguments.peers)
    peers = set(filter(is_installed, wanted))
    if peers != wanted:
        print(f"Not installed, so left out: {', '.join(sorted(wanted - peers))}\n")
    with threadpool_limits(1):
        for size in sizes:
            samples, variants = SIZES[size]
            print(f"{samples:,} samples × {variants:,} variants\n")
            print(markdown(pd.DataFrame(compare(size, peers))), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

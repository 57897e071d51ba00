"""The variants and genes that the page can search and zoom into, packed to a bounded size."""

import base64
import json
import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.files.formatting import formatted_rows
from snpgrove.genotypes.labels import chromosome_key
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.report import charts
from snpgrove.report.evidence import Material
from snpgrove.report.plots.genome_axis import GenomeLine

MOST_BYTES = 1_800_000
MOST_ROWS = 100_000  # of variants, and of genes
VARIANT_COLUMNS = ["ID", "A1", "BETA", "P"]
RARE_COLUMNS = ["PIP", "SIGNAL", "ERRCODE"]  # given only where they are not 0, "." and "."
GENE_COLUMNS = ["NAME", "START", "END"]


@dataclass(frozen=True)
class Lookup:
    packed: str  # JSON, deflated, in base 64
    left_out: str  # sentences on what did not fit; empty if everything did


def build_lookup(material: Material) -> Lookup:
    """Where not all fit, credible sets come first, then small P, and the genes beside those."""
    variants, genome = material.variants, GenomeLine.of(material.variants)
    urgency = np.where(np.asarray(variants["SIGNAL"]) == ".", variants["P"].fillna(2), 0)
    urgency[material.evidence.filtered_hits.index] = material.evidence.filtered_hits["P_TREND"]
    genes = _genes(material, genome)
    starts = genes["START"].to_numpy() + genome.offsets[genes["CHROMOSOME"]]
    gene_urgency = urgency[np.searchsorted(genome.places[:-1], starts)]
    most = MOST_ROWS
    while True:
        rows, kept = _least(urgency, most), genes.iloc[_least(gene_urgency, most)]
        packed = _pack(material, genome, rows, kept)
        if len(packed) <= MOST_BYTES:
            return Lookup(packed, _left_out(urgency, rows, len(kept), len(genes)))
        most = int(max(len(rows), len(kept)) * 0.95 * MOST_BYTES / len(packed))


def _least(values: Floats, count: int) -> Indices:
    if len(values) <= count:
        return np.arange(len(values))
    return np.sort(np.argsort(values, kind="stable")[:count])


def _genes(material: Material, genome: GenomeLine) -> pd.DataFrame:
    """Those on the chromosomes that were scanned."""
    known = material.evidence.genes.by_chromosome if material.evidence.genes else {}
    numbers = {chromosome_key(name): number for number, name in enumerate(genome.names)}
    tables = [own.assign(CHROMOSOME=numbers[key]) for key, own in known.items() if key in numbers]
    return pd.concat(tables or [pd.DataFrame(columns=[*GENE_COLUMNS, "CHROMOSOME"], dtype=int)])


def _pack(material: Material, genome: GenomeLine, rows: Indices, genes: pd.DataFrame) -> str:
    """By column, with positions as steps, which deflates to half of what rows would."""
    used = np.union1d(genome.chromosomes[rows], genes["CHROMOSOME"])
    rare = material.variants[RARE_COLUMNS].iloc[rows].round(3).assign(ROW=np.arange(len(rows)))
    is_rare = (rare["PIP"].to_numpy() != 0) | (np.asarray(rare["SIGNAL"]) != ".")
    variants = material.variants[VARIANT_COLUMNS].iloc[rows]
    variants = variants.assign(
        CHROMOSOME=np.searchsorted(used, genome.chromosomes[rows]),
        STEP=np.diff(material.variants["POS"].to_numpy()[rows], prepend=0),
    )
    genes = genes[GENE_COLUMNS].assign(CHROMOSOME=np.searchsorted(used, genes["CHROMOSOME"]))
    axis = genome.axis(charts.WIDTH)
    content = {
        "threshold": material.record["threshold"],
        "ends": [axis.start, axis.end],
        "chromosomes": [genome.names[number] for number in used],
        "offsets": genome.offsets[used].tolist(),
        "variants": _columns(variants),
        "rare": _columns(rare[is_rare]),
        "genes": _columns(genes),
    }
    return base64.b64encode(zlib.compress(json.dumps(content).encode(), 1)).decode()


def _columns(table: pd.DataFrame) -> dict[str, str]:
    return {name: formatted_rows(table[[name]]).decode() for name in table.columns}


def _left_out(urgency: Floats, rows: Indices, kept_genes: int, all_genes: int) -> str:
    sentences = []
    if len(rows) < len(urgency):
        limit = min(urgency[rows].max(initial=0), 1)
        sentences.append(
            f"To keep this page small, search and zoom hold {len(rows):,} of the {len(urgency):,} "
            f"variants: those in credible sets, and those with P below about {limit:.2g}. The "
            "Manhattan and QQ plots draw every tested variant, and the variants table holds all."
        )
    if kept_genes < all_genes:
        sentences.append(
            f"Search and zoom hold {kept_genes:,} of the {all_genes:,} genes: those beside the "
            "best variants."
        )
    return " ".join(sentences)

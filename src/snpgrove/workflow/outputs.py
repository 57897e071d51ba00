"""The files of a run."""

import glob
import json
import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from snpgrove.cohort.genome import some_of
from snpgrove.files.writers import write_table
from snpgrove.options import Options
from snpgrove.workflow.results import Result, TraitResult
from snpgrove.workflow.sumstats import SUFFIX, write_sumstats

logger = logging.getLogger(__name__)


def write_outputs(result: Result, prefix: str, options: Options) -> list[Path]:
    """Write under the staging `prefix`. The paths returned are where the session will put them."""
    suffixes = [
        f"{trait.file_stem}.{kind}"
        for trait in result.values()
        for kind in _write_trait(trait, f"{prefix}.{trait.file_stem}", options)
    ]
    if (combined := combined_loci(result)) is not None:
        write_table(combined, f"{prefix}.loci.tsv")
        result.write_overview(f"{prefix}.html")
        suffixes += ["loci.tsv", "html"]
    text = json.dumps(result.record, indent=2, allow_nan=False)
    Path(f"{prefix}.json").write_text(text + "\n", encoding="utf-8")
    out = Path(str(options.out)).expanduser()
    paths = [Path(f"{out}.{suffix}") for suffix in (*suffixes, "json", "log")]
    _name_leftovers(out, paths)
    return paths


def combined_loci(result: Result) -> pd.DataFrame | None:
    """Every trait's loci, with a last column that names it; None for a single trait."""
    tables = [t.loci.assign(TRAIT=name) for name, t in result.items() if t.loci is not None]
    if len(tables) < 2:
        return None
    # An empty table's columns have no types of their own to give.
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _name_leftovers(out: Path, written: list[Path]) -> None:
    """An earlier run's other results are the user's to keep, but must not pass for this run's."""
    found = {path.name for path in out.parent.glob(f"{glob.escape(out.name)}.*")}
    found -= {path.name for path in written}
    longer_prefixes = tuple(name.removesuffix("json") for name in found if name.endswith(".json"))
    kinds = ".variants.tsv", ".shortlist.txt", SUFFIX
    results = [name for name in found if name.endswith(kinds) or name == f"{out.name}.loci.tsv"]
    if left := sorted(name for name in results if not name.startswith(longer_prefixes)):
        logger.warning(
            f"{some_of(left)} came from another run, which {out.name}.log and {out.name}.json do "
            "not describe. Give each run its own --out."
        )


def _write_trait(trait: TraitResult, stem: str, options: Options) -> Iterator[str]:
    """Yields the suffix of each file once it is written."""
    if trait.evidence is not None:
        trait.write_report(f"{stem}.html")
        yield "html"
    tables = {
        "loci.tsv": trait.loci,
        "pairs.tsv": trait.pairs,
        "variants.tsv": trait.variants,
        "dropped.tsv": trait.dropped_samples,
    }
    for suffix, table in tables.items():
        if table is not None:
            write_table(table, f"{stem}.{suffix}")
            yield suffix
    if trait.sumstats is not None:
        yield from write_sumstats(trait.sumstats, stem, trait.name, trait.record, options.maf)
    if options.shortlist is not None:
        lines = "".join(f"{name}\n" for name in trait.shortlist(options.shortlist))
        Path(f"{stem}.shortlist.txt").write_text(lines, encoding="utf-8")
        yield "shortlist.txt"

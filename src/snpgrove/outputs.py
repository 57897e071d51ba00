"""The files of a run."""

import json
from pathlib import Path

from snpgrove.io.writers import write_table
from snpgrove.options import Options
from snpgrove.results import Result, TraitResult


def write_outputs(result: Result, prefix: str, options: Options) -> None:
    for trait in result.values():
        _write_trait(trait, f"{prefix}.{trait.file_stem}", options)
    text = json.dumps(result.record, indent=2, allow_nan=False)
    Path(f"{prefix}.json").write_text(text + "\n", encoding="utf-8")


def _write_trait(trait: TraitResult, stem: str, options: Options) -> None:
    tables = {
        "variants": trait.variants,
        "loci": trait.loci,
        "pairs": trait.pairs,
        "dropped": trait.dropped_samples,
    }
    for kind, table in tables.items():
        if table is not None:
            write_table(table, Path(f"{stem}.{kind}.tsv"))
    if options.shortlist is not None:
        lines = "".join(f"{name}\n" for name in trait.shortlist(options.shortlist))
        Path(f"{stem}.shortlist.txt").write_text(lines, encoding="utf-8")

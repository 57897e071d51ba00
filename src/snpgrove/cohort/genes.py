"""Genes from a GFF3, GTF or BED file or a table, and those nearest to a position."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from snpgrove.cohort.genome import some_of
from snpgrove.errors import InputError
from snpgrove.files.reading import existing, is_path, text_lines
from snpgrove.genotypes.labels import chromosome_key
from snpgrove.tables.headers import plain_name
from snpgrove.tables.rows import open_sheet

logger = logging.getLogger(__name__)

COLUMNS = ["CHROM", "START", "END", "NAME"]  # from 1, with both ends included
HEADER_ROWS = 5  # a title may come first
HEADER = re.compile(r"\s*(#|$)|(track|browser)\s")
GTF_ATTRIBUTE = re.compile(r'(\w+) +"?([^";]*)"?')
NAME_TAGS = ("gene_name", "Name", "gene", "gene_id", "ID")
# GFF3 allows a Sequence Ontology accession for a type: gene, protein_coding_gene, ncRNA_gene and
# pseudogene; mRNA and transcript.
GENE_TERMS = ("SO:0000704", "SO:0001217", "SO:0001263", "SO:0000336")
TRANSCRIPT_TERMS = ("mRNA", "transcript", "SO:0000234", "SO:0000673")
# What a table's header may call each of COLUMNS, in order of preference.
HEADINGS = (
    ("chrom", "chr", "chromosome", "chromosomename", "chromosomescaffoldname", "seqid", "seqnames"),
    ("start", "genestart", "genestartbp", "startposition", "chromstart", "txstart", "begin"),
    ("end", "geneend", "geneendbp", "endposition", "chromend", "txend", "stop"),
    ("genename", "symbol", "genesymbol", "name2", "name", "gene", "geneid", "genestableid", "id"),
)
Row = tuple[str, int, int, str]


@dataclass(frozen=True)
class Genes:
    by_chromosome: dict[str, pd.DataFrame]

    def check_chromosomes(self, names: pd.Series) -> None:
        """Refuse genes that cannot belong to these variants' chromosomes."""
        genotyped = [chromosome_key(name) for name in names.unique()]
        lacking = [key for key in genotyped if key not in self.by_chromosome]
        if lacking == genotyped:
            raise InputError(
                f"--genes has the chromosomes {some_of(list(self.by_chromosome))}, but the "
                f"genotypes have {some_of(genotyped)}. Give both the same names."
            )
        if lacking:
            logger.warning(f"--genes has no gene on these chromosomes: {some_of(lacking)}.")

    def nearest(self, chromosome: str, position: int, count: int) -> pd.DataFrame:
        """Nearest first, with a DISTANCE in base pairs that is 0 within a gene."""
        genes = self.by_chromosome.get(chromosome_key(chromosome), pd.DataFrame(columns=COLUMNS))
        distances = np.maximum(genes["START"] - position, position - genes["END"]).clip(0)
        return genes.assign(DISTANCE=distances).sort_values("DISTANCE", kind="stable")[:count]

    def within(self, chromosome: str, start: int, end: int) -> str:
        """The names of the genes that overlap an interval, in map order."""
        genes = self.by_chromosome.get(chromosome_key(chromosome), pd.DataFrame(columns=COLUMNS))
        inside = genes[(genes["START"] <= end) & (genes["END"] >= start)]
        return ",".join(inside.sort_values("START", kind="stable")["NAME"].unique())

    def annotate(self, loci: pd.DataFrame) -> pd.DataFrame:
        """The loci, with the gene nearest to each lead variant and those in its interval."""
        found = [self.nearest(*lead, 1) for lead in zip(loci["#CHROM"], loci["POS"], strict=True)]
        names, distances = (
            [gene[column].iloc[0] if len(gene) else np.nan for gene in found]
            for column in ("NAME", "DISTANCE")
        )
        # As objects: under pandas 2, "str" would turn a missing name into a word.
        intervals = loci[["#CHROM", "CS_START", "CS_END"]].itertuples(index=False)
        return loci.assign(
            GENE=np.array(names, object),
            GENE_DISTANCE=pd.array(distances, "Int64"),
            GENES=np.array([self.within(*interval) or np.nan for interval in intervals], object),
        )


def read_genes(value: Any) -> Genes:
    """From a file, or from a table of chromosome, start, end and name."""
    if not is_path(value):
        table = _read_memory(value)
    elif (table := _read_headed(existing(value))) is None:
        table = _read_file(existing(value))
    keys = {name: chromosome_key(name) for name in table["CHROM"].unique()}
    logger.info(f"--genes lists {len(table):,} genes.")
    return Genes({str(key): genes for key, genes in table.groupby(table["CHROM"].map(keys))})


def _read_memory(value: Any) -> pd.DataFrame:
    try:
        table = pd.DataFrame(value)
        table = table.iloc[:, _headed_columns(table.columns) or slice(None)]
        table = table.set_axis(COLUMNS, axis="columns")
        return table.astype({"CHROM": str, "START": np.int64, "END": np.int64, "NAME": str})
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The genes table needs four columns: chromosome, start, end and name ({error})."
        ) from None


def _headed_columns(header: Iterable[object]) -> list[int]:
    """Where the header has each of COLUMNS, or nothing if it lacks one."""
    names = [plain_name(str(cell)) for cell in header]
    found = [[names.index(name) for name in known if name in names] for known in HEADINGS]
    return [columns[0] for columns in found] if all(found) else []


def _read_headed(path: Path) -> pd.DataFrame | None:
    """A table in any separator, if its header names the columns. Only BED's starts count from 0."""
    rows = open_sheet(path).rows()
    headers = ((cells, _headed_columns(cells)) for _, cells in islice(rows, HEADER_ROWS))
    try:
        header, columns = next((pair for pair in headers if pair[1]), ([], []))
    except InputError:  # the quotation marks of a GTF are no table's
        return None
    if not columns:
        return None
    is_bed = ".bed" in path.suffixes or plain_name(header[columns[1]]) in ("chromstart", "txstart")
    genes = []
    for number, cells in rows:
        chromosome, start, end, name = ("".join(cells[at : at + 1]) for at in columns)
        genes.append(_row(path, number, chromosome, [start, end], name, int(not is_bed)))
    if not genes:
        raise InputError(f"{path} holds no gene. Give --genes a table with a row for each.")
    return pd.DataFrame(genes, columns=COLUMNS)


def _read_file(path: Path) -> pd.DataFrame:
    """Where no feature is a gene, as in UCSC's GTF files, a gene spans its parts."""
    genes: list[Row] = []
    parts: dict[tuple[str, str], Row] = {}
    for number, fields in _records(path):
        if len(fields) >= 9 and not fields[2].isdecimal():
            is_gene = fields[2].endswith("gene") or fields[2] in GENE_TERMS
            if genes and not is_gene:
                continue
            tags = _attributes(fields[8])
            bare = fields[8].strip(' ";.') if is_gene and not tags else ""  # as AUGUSTUS writes
            name = next((tags[tag] for tag in NAME_TAGS if tags.get(tag)), bare)
            row = _row(path, number, unquote(fields[0]), fields[3:5], name)
            if is_gene:
                genes.append(row)
            elif "gene_id" in tags or fields[2] in TRANSCRIPT_TERMS:
                key = row[0], tags.get("gene_id", row[3])
                _, start, end, name = parts.get(key, row)
                parts[key] = row[0], min(start, row[1]), max(end, row[2]), name
        else:
            genes.append(
                _row(path, number, fields[0], fields[1:3], "".join(fields[3:4]), first_base=0)
            )
    if not genes and not parts:
        raise InputError(f"{path} holds no gene. Give --genes a GFF3, GTF or BED file of genes.")
    return pd.DataFrame(genes or list(parts.values()), columns=COLUMNS)


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text_lines(path), 1):
        if line.startswith(("##FASTA", ">")):  # sequences may follow the features of a GFF3
            return
        if not HEADER.match(line):
            yield number, line.rstrip("\n").split("\t" if "\t" in line else None)


def _attributes(text: str) -> dict[str, str]:
    if re.match(r"\s*[\w.-]+=", text):
        pairs = (pair.strip().partition("=") for pair in text.split(";"))
        return {tag: unquote(value) for tag, _, value in pairs}
    return dict(GTF_ATTRIBUTE.findall(text))


def _row(
    path: Path, number: int, chromosome: str, ends: list[str], name: str, first_base: int = 1
) -> Row:
    is_numeric = len(ends) == 2 and all(re.fullmatch(r"[0-9]{1,18}", end) for end in ends)
    if not is_numeric or int(ends[0]) > int(ends[1]):
        raise InputError(
            f"Line {number} of {path} has {some_of(ends)} where a start and a later end are "
            "needed. Give --genes a GFF3, GTF or BED file, or a table whose header names "
            "the chromosome, start, end and name."
        )
    start, end = int(ends[0]) + 1 - first_base, int(ends[1])
    return chromosome, start, end, name or f"{chromosome}:{start}-{end}"

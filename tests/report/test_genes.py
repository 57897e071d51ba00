import gzip

import numpy as np
import pandas as pd
import pytest

import snpgrove
from snpgrove import InputError
from snpgrove.cohort.genes import read_genes


def features(*rows):
    return "".join(f"{c}\t.\t{kind}\t{a}\t{b}\t.\t+\t.\t{tags}\n" for c, kind, a, b, tags in rows)


SAME_GENES = {
    "gff3": "##gff-version 3\n"
    + features(
        ("Chr01", "chromosome", 1, 9000, "ID=Chr01"),
        ("Chr01", "gene", 100, 200, "ID=gene:1;Name=A%3B1"),
        ("Chr01", "mRNA", 100, 180, "ID=t1;Parent=gene:1"),
        ("Chr01", "ncRNA_gene", 500, 900, "ID=B"),
    )
    + "##FASTA\n>Chr01\nACGT\n",
    "gtf": features(
        ("1", "gene", 100, 200, 'gene_id "G1"; level 2; gene_name "A%3B1";'),
        ("1", "exon", 100, 120, 'gene_id "G1"; gene_name "A%3B1";'),
        ("1", "gene", 500, 900, 'gene_id "B"; note "x=y";'),
    ),
    "exons.gtf": features(
        ("chr1", "exon", 150, 200, 'gene_id "G1"; gene_name "A%3B1";'),
        ("chr1", "exon", 100, 120, 'gene_id "G1"; gene_name "A%3B1";'),
        ("chr1", "exon", 500, 900, 'gene_id "B";'),
    ),
    "so.gff3": features(
        ("1", "SO:0000704", 100, 200, "ID=g1;Name=A%3B1"), ("1", "SO:0001263", 500, 900, "ID=B")
    ),
    "bare.gtf": features(
        ("1", "gene", 100, 200, "A%3B1"),
        ("1", "CDS", 100, 120, 'transcript_id "t1"; gene_id "A%3B1";'),
        ("1", "gene", 500, 900, "B"),
    ),
    "csv": 'Gene name,Strand,Chr,Start,End\n"A;1",+,1,100,200\nB,-,1,500,900\n',
    "headed.bed": "#chrom\tstart\tend\tname\n1\t99\t200\tA;1\n1\t499\t900\tB\n",
    "bed": "track name=genes\r\nchr1\t99\t200\tA;1\r\n\r\nchr1\t499\t900\tB\r\n",
    "spaces.bed": "1 99 200 A;1\n1 499 900 B",
    "wide.bed": "1\t99\t200\tA;1\t0\t+\t99\t200\t0\n1\t499\t900\tB\t0\t-\t499\t900\t0\n",
}


@pytest.mark.parametrize("suffix", SAME_GENES)
def test_each_format_gives_the_same_genes(tmp_path, suffix):
    path = tmp_path / f"genes.{suffix}.gz"
    path.write_bytes(gzip.compress(SAME_GENES[suffix].encode()))
    first = "A%3B1" if "gtf" in suffix else "A;1"  # only GFF3 escapes characters
    assert read_genes(path).nearest("1", 99, 5).drop(columns="CHROM").to_numpy().tolist() == [
        [100, 200, first, 1],
        [500, 900, "B", 401],
    ]


def test_the_nearest_gene_matches_a_plain_search():
    random = np.random.default_rng(0)
    starts = random.integers(1, 10**6, 60)
    rows = [(1 + i % 2, a, a + random.integers(40_000), f"g{i}") for i, a in enumerate(starts)]
    loci = pd.DataFrame({"#CHROM": ["1", "2", "3"] * 20, "POS": random.integers(1, 10**6, 60)})
    loci = loci.assign(CS_START=loci["POS"] - 30_000, CS_END=loci["POS"] + 10_000)
    annotated = read_genes(rows).annotate(loci).fillna({"GENES": ""})
    for chromosome, position, start, end, name, distance, names in annotated.to_numpy():
        own = sorted((a, b, n) for c, a, b, n in rows if str(c) == chromosome)
        assert names == ",".join(n for a, b, n in own if a <= end and b >= start)
        gaps = {
            n: max(a - position, position - b, 0) for c, a, b, n in rows if str(c) == chromosome
        }
        if gaps:
            assert gaps[name] == distance == min(gaps.values())
        else:
            assert pd.isna(name) and pd.isna(distance)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no gene"),
        (features(("1", "repeat", 1, 5, "ID=r")), "holds no gene"),
        ("chrom\tstart\tend\tname\n", "holds no gene"),
        ("chrom\tfirst\tlast\tname\n", "Line 1 .* first, last where"),
        ("1\t5\t9\tA\n1\t9\t5\tB\n", "Line 2 .* 9, 5 where"),
        ("1\t5\t9\tA\n1\t9", "Line 2"),
        (features(("1", "gene", "1e3", 5000, "ID=r")), "Line 1 .* 1e3"),
    ],
)
def test_a_faulty_file_is_refused_before_the_genotypes_are_read(tmp_path, text, message):
    (tmp_path / "genes").write_text(text)
    with pytest.raises(InputError, match=message):
        snpgrove.run(bfile=tmp_path / "absent", genes=tmp_path / "genes")


def test_genes_of_other_chromosomes_are_refused(analyse):
    with pytest.raises(InputError, match=r"NC_000001\.11, but the genotypes have 1, 2, 3"):
        analyse(genes=[("NC_000001.11", 1, 5, "A")])


def test_a_table_needs_four_columns():
    with pytest.raises(InputError, match="four columns"):
        read_genes(pd.DataFrame({"name": ["A"]}))

"""Slow, obvious writers of every format. Values are (variants, samples), with NaN for missing."""

import gzip
import pickle
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import as_dosages
from snpgrove.option_checks import check_options

ODD_BYTES = b"\0\t\n\r ./:,|-e09A#\x80\xff"
VCF_HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##contig=<ID=X>
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
##FORMAT=<ID=HDS,Number=.,Type=Float,Description="">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""


class DistantRunner(Runner):
    """Threads that get their work pickled, as a cluster's workers do."""

    def map(self, function, shared, tasks, **details):
        function, shared, tasks = pickle.loads(pickle.dumps((function, shared, tasks)))
        outcomes = super().map(function, shared, tasks, **details)
        return (pickle.loads(pickle.dumps(outcome)) for outcome in outcomes)


def read(folder, threads=1, **keywords):
    """The cohort, and all its genotypes as floats."""
    scratch = Path(tempfile.mkdtemp(dir=folder))
    cohort = load_cohort(
        check_options(**keywords), scratch, DistantRunner(threads), with_traits=False
    )
    return cohort, as_dosages(cohort.source.read(np.arange(len(cohort.variants))))


def random_values(rng, n_variants, n_samples, dosages=False):
    values = rng.integers(0, 3, (n_variants, n_samples)).astype(float)
    if dosages:
        values[n_variants // 2 :] = rng.uniform(0, 2, values[n_variants // 2 :].shape).round(3)
    return np.where(rng.random(values.shape) < 0.1, np.nan, values)


def names(values):
    return [f"s{number}" for number in range(values.shape[1])]


def spelt(row, spellings):
    """Calls as their spellings: of 0, 1, 2 and missing."""
    return [spellings[3 if np.isnan(value) else int(value)] for value in row]


def numbers(row, missing="NA"):
    return [missing if np.isnan(value) else f"{value:g}" for value in row]


def put(path, rows, separator="\t"):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


def bgzf(data, block=400):
    def member(part):
        body = zlib.compress(part, wbits=-15)
        head = b"\x1f\x8b\x08\x04" + bytes(6) + b"\x06\x00BC\x02\x00"
        trailer = struct.pack("<II", zlib.crc32(part), len(part))
        return head + struct.pack("<H", len(body) + 25) + body + trailer

    return b"".join(member(data[at : at + block]) for at in range(0, len(data), block)) + member(
        b""
    )


def mutated(data, rng):
    at = rng.integers(len(data))
    byte = bytes([rng.choice(list(ODD_BYTES)) if rng.random() < 0.5 else rng.integers(256)])
    edits = (data[:at], data[:at] + byte + data[at + 1 :], data[:at] + byte + data[at:])
    return (*edits, data[:at] + data[at + 1 :])[rng.choice([0, 1, 1, 1, 2, 3])]


def is_hard(values):
    return not np.any(values % 1 > 0)


def write_bed(folder, values):
    codes = np.array([spelt(row, (3, 2, 0, 1)) for row in values])
    bits = np.stack([codes & 1, codes >> 1], axis=2).reshape(len(values), -1)
    (folder / "g.bed").write_bytes(b"\x6c\x1b\x01" + np.packbits(bits, 1, "little").tobytes())
    put(folder / "g.bim", [(1, f"v{at}", 0, at + 1, "G", "A") for at in range(len(values))], " ")
    put(folder / "g.fam", [(0, name, 0, 0, 0, -9) for name in names(values)])
    return {"bfile": folder / "g"}


def write_pgen(folder, values):
    pgenlib = pytest.importorskip("pgenlib")
    path = bytes(folder / "g.pgen")
    with pgenlib.PgenWriter(path, values.shape[1], len(values), dosage_present=True) as writer:
        writer.append_dosages_batch(np.nan_to_num(values, nan=-9))
    sites = [(1, at + 1, f"v{at}", "A", "G") for at in range(len(values))]
    put(folder / "g.pvar", [("##note",), ("#CHROM", "POS", "ID", "REF", "ALT"), *sites])
    put(folder / "g.psam", [("#IID", "SEX"), *((name, 1) for name in names(values))])
    return {"pfile": folder / "g"}


def write_vcf(folder, values):
    lines = [VCF_HEADER + "\t".join(names(values))]
    for at, row in enumerate(values):
        calls = spelt(row.round(), ("0/0", "0|1", "1/1", "./."))
        if not is_hard(row):
            calls = [f"{call}:7:{ds}" for call, ds in zip(calls, numbers(row, "."), strict=True)]
        fields = "GT" if is_hard(row) else "GT:DP:DS"
        lines.append("\t".join([f"1\t{at + 1}\tv{at}\tA\tG\t.\t.\t.", fields, *calls]))
    (folder / "g.vcf").write_text("\n".join(lines) + "\n")
    return {"vcf": folder / "g.vcf"}


def write_compressed_vcf(compress):
    def write(folder, values):
        (folder / "g.vcf.gz").write_bytes(compress(write_vcf(folder, values)["vcf"].read_bytes()))
        (folder / "g.vcf").unlink()
        return {"vcf": folder / "g.vcf.gz"}

    return write


def write_bcf(folder, values):
    """Uncompressed, so that a mutation reaches the parser."""
    header = (VCF_HEADER + "\t".join(names(values)) + "\n\0").encode()
    data = b"BCF\2\2" + struct.pack("<I", len(header)) + header
    for at, row in enumerate(values):
        fields = b"\x11\x01\x21" + b"".join(
            spelt(row.round(), (b"\2\2", b"\2\5", b"\4\4", b"\0\0"))
        )
        if not is_hard(row):
            fields += b"\x11\x02\x15" + row.astype("<f4").tobytes()
        counts = len(row) | (1 if is_hard(row) else 2) << 24
        site = struct.pack("<iiifHHI", 0, at, 1, 0, 0, 2, counts)
        site += b"".join(bytes([len(text) << 4 | 7]) + text for text in (b"v%d" % at, b"A", b"G"))
        data += struct.pack("<II", len(site) + 1, len(fields)) + site + b"\0" + fields
    (folder / "g.bcf").write_bytes(data)
    return {"vcf": folder / "g.bcf"}


def write_bgen(**settings):
    def write(folder, values):
        bgen = pytest.importorskip("bgen")
        with bgen.BgenWriter(folder / "g.bgen", values.shape[1], names(values), **settings) as file:
            for at, row in enumerate(values):
                chances = np.stack([(1 - abs(row - copies)).clip(0) for copies in range(3)], axis=1)
                file.add_variant("", f"v{at}", "1", at + 1, ["A", "G"], chances, bit_depth=16)
        (folder / "g.bgen.bgi").unlink(missing_ok=True)
        return {"bgen": folder / "g.bgen"}

    return write


def write_hapmap(spellings):
    def write(folder, values):
        rows = [
            (f"v{at}", "A/G", 1, at + 1, *["NA"] * 7, *spelt(row, spellings))
            for at, row in enumerate(values)
        ]
        header = ("rs#", "alleles", "chrom", "pos", *"abcdefg", *names(values))
        return {"hapmap": put(folder / "g.hmp.txt", [header, *rows])}

    return write


def write_eigenstrat(folder, values):
    put(folder / "g.geno", [spelt(row, "2109") for row in values], "")
    put(folder / "g.snp", [(f" v{at}", 1, 0.0, at + 1, "A", "G") for at in range(len(values))])
    put(folder / "g.ind", [(name, "F", "Case") for name in names(values)], " ")
    return {"eigenstrat": folder / "g"}


def write_raw(folder, values):
    header = ["FID IID PAT MAT SEX PHENOTYPE", *(f"v{at}_G(/A)" for at in range(len(values)))]
    rows = [(0, f"s{at}", 0, 0, 1, -9, *numbers(row)) for at, row in enumerate(values.T)]
    return {"raw": put(folder / "g.raw", [header, *rows], " ")}


def write_mach(folder, values):
    rows = [(f"f{at}->s{at}", "MLDOSE", *numbers(row)) for at, row in enumerate(values.T)]
    put(folder / "g.mldose", rows, " ")
    sites = [(f"v{at}", "G", "A", 0.5) for at in range(len(values))]
    put(folder / "g.mlinfo", [("SNP", "Al1", "Al2", "Freq1"), *sites])
    return {"mach": folder / "g"}


DOSAGE_WRITERS = {
    "pgen": write_pgen,
    "vcf": write_vcf,
    "vcf-gzip": write_compressed_vcf(gzip.compress),
    "vcf-bgzf": write_compressed_vcf(bgzf),
    "bcf": write_bcf,
    "bgen-plain": write_bgen(compression=None),
    "bgen-zlib": write_bgen(compression="zlib"),
    "bgen-zstd": write_bgen(compression="zstd"),
    "bgen-1.1": write_bgen(compression="zlib", layout=1),
    "raw": write_raw,
    "mach": write_mach,
}
WRITERS = DOSAGE_WRITERS | {
    "bed": write_bed,
    "hapmap": write_hapmap(("AA", "GA", "GG", "NN")),
    "hapmap-iupac": write_hapmap("ARGN"),
    "eigenstrat": write_eigenstrat,
}

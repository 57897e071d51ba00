"""Each genotype reader beside `plink2 --make-pgen` on the same file. Needs plink2 and bgzip."""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import blocks
from snpgrove.option_checks import check_options
from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort
from validation.markdown import markdown

N_SAMPLES, N_VARIANTS, N_DOSAGE_VARIANTS = 5000, 20_000, 4000
REPEATS = 2
# The format, our flag and file, and plink2's modifiers; None where plink2 cannot read it.
FILES = (
    (".bed", "bfile", "calls", ""),
    (".pgen", "pfile", "calls", ""),
    ("VCF", "vcf", "calls.vcf", ""),
    ("VCF, bgzip", "vcf", "calls.vcf.gz", ""),
    ("BCF", "vcf", "calls.bcf", ""),
    ("HapMap", "hapmap", "calls.hmp.txt", None),
    ("EIGENSTRAT", "eigenstrat", "calls", None),
    (".raw", "raw", "calls.raw", None),
    (".pgen, dosages", "pfile", "dosages", ""),
    ("VCF, bgzip, DS", "vcf", "dosages.vcf.gz", "dosage=DS"),
    ("BCF, DS", "vcf", "dosages.bcf", "dosage=DS"),
    ("BGEN, 8 bits", "bgen", "dosages.bgen", "ref-first"),
    ("MaCH", "mach", "dosages", None),
)


def plink2(folder: Path, arguments: str, threads: int = 2) -> None:
    command = ["plink2", *arguments.split(), "--threads", str(threads), "--memory", "2000"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def write_files(folder: Path) -> None:
    design = CohortDesign(samples=N_SAMPLES, variants=N_VARIANTS, missing=0.01)
    simulate_cohort(str(folder / "calls"), design, Runner())
    cohort = load_cohort(check_options(bfile=folder / "calls"), folder, Runner(), with_traits=False)
    write_text_formats(folder, cohort)
    for output in ("--make-pgen", "--export vcf", "--export bcf", "--export A"):
        plink2(folder, f"--bfile calls {output} --out calls")
    subprocess.run(["bgzip", "--keep", "-@2", "-l4", "calls.vcf"], cwd=folder, check=True)
    dummy = f"--dummy {N_SAMPLES} {N_DOSAGE_VARIANTS} acgt dosage-freq=0.2 --seed 1"
    plink2(folder, f"{dummy} --make-pgen --out dosages")
    for output in ("vcf bgz vcf-dosage=DS-force", "bcf vcf-dosage=DS-force", "A"):
        plink2(folder, f"--pfile dosages --export {output} --out dosages")
    plink2(folder, "--pfile dosages --export bgen-1.2 bits=8 ref-first --out dosages")
    write_mach(folder)


def write_text_formats(folder: Path, cohort) -> None:
    """HapMap and EIGENSTRAT. A missing call, -1, picks the last spelling."""
    names, variants = cohort.samples["IID"], cohort.variants
    pairs = np.array([b"\tAA", b"\tAG", b"\tGG", b"\tNN"])
    digits = np.array([b"2", b"1", b"0", b"9"])
    with (
        (folder / "calls.hmp.txt").open("wb") as hapmap,
        (folder / "calls.geno").open("wb") as geno,
    ):
        hapmap.write("\t".join(["rs#", "alleles", "chrom", "pos", *"-" * 7, *names]).encode())
        for rows in blocks(cohort.scanned, len(names)):
            sites = variants.iloc[rows].itertuples()
            for site, calls in zip(sites, cohort.source.read(rows), strict=True):
                fixed = f"\n{site.ID}\tA/G\t{site.CHROM}\t{site.POS}" + "\tNA" * 7
                hapmap.write(fixed.encode() + pairs.take(calls).tobytes())
                geno.write(digits.take(calls).tobytes() + b"\n")
    (folder / "calls.ind").write_text("".join(f"{name} U Control\n" for name in names))
    sites = variants.assign(MORGANS=0)[["ID", "CHROM", "MORGANS", "POS", "REF", "ALT"]]
    sites.to_csv(folder / "calls.snp", sep=" ", header=False, index=False)


def write_mach(folder: Path) -> None:
    with (folder / "dosages.raw").open() as raw, (folder / "dosages.mldose").open("w") as dose:
        names = next(raw).split()[6:]
        for line in raw:
            fid, iid, *_, dosages = line.split("\t", 6)
            dose.write(f"{fid}->{iid} MLDOSE {dosages}")
    (folder / "dosages.mlinfo").write_text("SNP Al1 Al2\n" + "".join(f"{n} A G\n" for n in names))


def our_seconds(folder: Path, flag: str, name: str) -> tuple[float, int]:
    """To open the cohort in a fresh scratch folder and read it once; also the genotypes read."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        start = time.process_time()
        options = check_options(**{flag: folder / name})
        cohort = load_cohort(options, Path(scratch), Runner(), with_traits=False)
        cells = sum(cohort.source.read(rows).size for rows in blocks(cohort.scanned, N_SAMPLES))
        return time.process_time() - start, cells


def plink_seconds(folder: Path, flag: str, name: str, modifiers: str) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    flag, start = "bcf" if name.endswith(".bcf") else flag, spent()
    plink2(folder, f"--{flag} {name} {modifiers} --make-pgen --out converted", threads=1)
    return spent() - start


def measure(folder: Path) -> pd.DataFrame:
    rows = []
    for label, flag, name, modifiers in FILES:
        ours, cells = min(our_seconds(folder, flag, name) for _ in range(REPEATS))
        row = {"Format": label, "Million genotypes": cells // 10**6, "snpgrove, CPU s": ours}
        if modifiers is not None:
            theirs = min(plink_seconds(folder, flag, name, modifiers) for _ in range(REPEATS))
            row |= {"plink2, CPU s": theirs, "Ratio": ours / theirs}
        rows.append(row)
    return pd.DataFrame(rows).astype(object).fillna("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=Path, help="keep the generated files here, and reuse them")
    kept = parser.parse_args().files
    with tempfile.TemporaryDirectory() as temporary:
        folder = (kept or Path(temporary)).absolute()
        if not (folder / "dosages.mlinfo").exists():
            write_files(folder)
        print(markdown(measure(folder)))


if __name__ == "__main__":
    main()

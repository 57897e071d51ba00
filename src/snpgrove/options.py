"""Every option of `run`, defined once for the command and for Python."""

from dataclasses import dataclass, field
from typing import Any

DEFAULT_SEED = 1
# These say where and how fast a run goes, never what it finds.
RUNNING_OPTIONS = {"out", "threads", "memory", "dry_run", "scheduler", "prepare", "part"}


@dataclass(frozen=True)
class Flag:
    """How an option is shown, parsed and checked."""

    group: str
    help: str
    kind: str = "text"  # text, input, inputs, names, choice, integer, number, switch
    metavar: str | None = None
    choices: tuple[str, ...] = ()  # beside an integer or number: words accepted in its place
    bounds: tuple[float, float] = (float("-inf"), float("inf"))  # inclusive


def _option(default: Any, group: str, help: str, kind: str = "text", **details: Any) -> Any:
    return field(default=default, metadata={"flag": Flag(group, help, kind, **details)})


def _genotypes(help: str, metavar: str = "FILE") -> Any:
    return _option((), "Genotypes", help, "inputs", metavar=metavar)


def _file(group: str, help: str) -> Any:
    return _option(None, group, help, "input", metavar="FILE")


def _names(group: str, help: str) -> Any:
    return _option((), group, help, "names", metavar="A,B")


def _choice(default: str | None, group: str, help: str, choices: str) -> Any:
    return _option(default, group, help, "choice", choices=tuple(choices.split()))


def _count(
    default: Any, group: str, help: str, least: int = 1, words: str = "", most: float = float("inf")
) -> Any:
    bounds = (least, most)
    return _option(default, group, help, "integer", bounds=bounds, choices=tuple(words.split()))


def _share(default: float | None, group: str, help: str, least: float = 0, most: float = 1) -> Any:
    return _option(default, group, help, "number", bounds=(least, most))


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked options. In Python, an array or DataFrame may stand in for any input file."""

    bfile: tuple[Any, ...] = _genotypes("PLINK 1 .bed, .bim and .fam.", "PREFIX")
    pfile: tuple[Any, ...] = _genotypes("PLINK 2 .pgen, .pvar and .psam.", "PREFIX")
    vcf: tuple[Any, ...] = _genotypes("VCF or BCF, with calls or dosages.")
    bgen: tuple[Any, ...] = _genotypes("BGEN.")
    sample: tuple[Any, ...] = _genotypes("The .sample file of a BGEN.")
    bgen_ref: str = _choice("first", "Genotypes", "Which BGEN allele is REF.", "first last")
    hapmap: tuple[Any, ...] = _genotypes("HapMap text.")
    raw: tuple[Any, ...] = _genotypes("PLINK .raw.")
    mach: tuple[Any, ...] = _genotypes("MaCH .mldose and .mlinfo.", "PREFIX")
    eigenstrat: tuple[Any, ...] = _genotypes("EIGENSTRAT .geno, .snp and .ind.", "PREFIX")
    pedmap: tuple[Any, ...] = _genotypes("PLINK .ped and .map.", "PREFIX")
    ped: tuple[Any, ...] = _genotypes("PLINK .ped, with --map or the .map beside it.")
    numeric: tuple[Any, ...] = _genotypes("A matrix of numbers as text.")
    map: Any = _file("Genotypes", "The ID, chromosome and position of each marker.")
    coding: str | None = _option(
        None, "Genotypes", "A matrix's values, such as -1/0/1; by default, inferred.",
        metavar="0/1/2")
    samples_in: str | None = _choice(
        None, "Genotypes", "Where a matrix has its samples; by default, inferred.", "rows columns")

    pheno: Any = _file("Traits", "Table of traits; without it, the .fam column.")
    pheno_name: tuple[str, ...] = _names("Traits", "The traits to analyse, or all.")
    trait_type: str = _choice(
        "auto", "Traits", "How to read the traits.", "auto binary quantitative categorical")
    environment: str | None = _option(
        None, "Traits", "In a trial, the column by which effects may differ.", metavar="COLUMN")
    merge_copies: bool = _option(
        True, "Traits", "Count samples with the same genotype as one line.", "switch")

    covar: Any = _file("Covariates", "Table of covariates to adjust for.")
    covar_name: tuple[str, ...] = _names("Covariates", "The columns to use; by default, all.")
    cat_covar: tuple[str, ...] = _names("Covariates", "The columns that are categories.")
    predictor: tuple[str, ...] = _names(
        "Covariates", "Columns that the trees may split on, instead of being adjusted for.")

    keep: Any = _file("Filters", "Keep only these samples.")
    remove: Any = _file("Filters", "Remove these samples.")
    extract: Any = _file("Filters", "Keep only these variants.")
    exclude: Any = _file("Filters", "Remove these variants.")
    chr: tuple[str, ...] = _names("Filters", "Keep only these chromosomes, such as 1-5,X.")
    maf: float = _share(0.01, "Filters", "Skip variants with a rarer minor allele.", most=0.5)
    geno: float = _share(0.95, "Filters", "Skip variants missing in a larger share of samples.")
    mind: float | None = _share(
        None, "Filters", "Remove samples missing a larger share of calls; by default, failed ones.")
    hwe: float = _share(1e-6, "Quality", "Skip variants with a smaller Hardy-Weinberg p; 0 is off.")
    min_info: float = _share(0.3, "Quality", "Skip variants with a lower imputation r²; 0 is off.")

    structure: str = _choice(
        "auto", "Structure", "The correction for ancestry and relatives.",
        "auto none pca mds phylo mixed")
    pcs: int | str = _count("auto", "Structure", "Ancestry axes; auto tests up to 20.", 0, "auto")
    background: str = _choice(
        "auto", "Structure", "The whole-genome model: with trees, its slopes alone, or none.",
        "auto linear none")
    structure_extract: Any = _file("Structure", "The variants that infer ancestry.")
    remove_outliers: bool = _option(False, "Structure", "Remove ancestry outliers.", "switch")
    similarity: str = _choice(
        "inner", "Structure", "Similarity for mds and phylo.", "inner match share")
    trait_link: str | None = _choice(
        None, "Structure", "Link for adjusting the trait; by default logit for a binary one.",
        "identity logit")
    genotype_link: str = _choice(
        "identity", "Structure", "Link for adjusting genotypes.", "identity ordinal multinomial")
    adjust: str = _choice("both", "Structure", "Adjust genotypes too, or not.", "both trait")

    # LD is measured across k + 2b variants, which bounds these two.
    subsets: int | str = _count("auto", "LD", "LD subsets in a round (k).", 1, "auto off", 4000)
    subset_rounds: int = _count(1, "LD", "Rounds of subsets (s).")
    subset_block: int = _count(
        5, "LD", "Variants are shuffled in blocks of this size (b).", most=500)
    subset_r: float | None = _share(
        None, "LD", "Largest |r| of an added variant (t): 0.1, or more in a small cohort.")

    maf_correction: str = _choice(
        "auto", "Allele frequency", "Correction of importances; decoy also gives P_TREES.",
        "auto none pcv decoy")

    model: str = _choice("gbm", "Model", "Gradient boosting or a random forest.", "gbm rf")
    trees: int | None = _count(None, "Model", "Trees in each fit.")
    mtry: float | None = _share(
        None, "Model", "Forest: variants tried at a node, as a count or a share.", 1e-9, 1e9)
    min_node_size: int | None = _count(None, "Model", "A node this small is not split.")
    class_weights: tuple[str, ...] = _names("Model", "Forest: priors of controls and cases.")
    cutoff: tuple[str, ...] = _names("Model", "Forest: vote cutoffs of controls and cases.")
    shrinkage: float | None = _share(None, "Model", "Boosting: the learning rate.", 1e-6)
    splits: int | None = _count(None, "Model", "Boosting: splits in a tree.")
    bag_fraction: float | None = _share(None, "Model", "Boosting: share of samples used.", 0.01)
    bins: int | None = _count(None, "Model", "Bins of an adjusted genotype or dosage.", 2, most=255)
    importance: str = _choice(
        "gain", "Model", "The measure of importance; all but gain need a forest.",
        "gain permutation permutation-scaled sandri meng conditional")

    condition: tuple[str, ...] = _names("Tests", "Variants to hold fixed as covariates, by ID.")
    transform: str = _choice(
        "none", "Tests", "The scale of quantitative traits.", "none log rank-normal")

    alpha: float = _share(0.05, "Results", "The chance of any false locus, given the LD.", 1e-300)
    p_threshold: float | None = _share(
        None, "Results", "A fixed threshold for P, such as 5e-8, in place of --alpha's.", 1e-300)
    pairs: bool = _option(True, "Results", "Search for interactions.", "switch")
    all_pairs: bool = _option(False, "Results", "Search every pair, whatever it costs.", "switch")
    shortlist: int | None = _count(None, "Results", "Also list this many of the best variants.")
    sumstats: bool = _option(False, "Results", "Also write GWAS-SSF summary statistics.", "switch")
    genes: Any = _file("Results", "GFF3, GTF or BED, to name the nearest genes.")

    preset: str | None = _choice(
        None, "Presets", "A paper's settings; a flag given beside it wins.", "zhao2012 walters2012")

    out: str | None = _option(None, "Running", "Prefix of the files written.", metavar="PREFIX")
    seed: int = _count(DEFAULT_SEED, "Running", "Seed of all random choices.", 0)
    threads: int | None = _count(None, "Running", "Threads; by default, all that the job may use.")
    memory: int | None = _count(None, "Running", "Budget in MiB; by default, the job's limit.")
    dry_run: bool = _option(False, "Running", "Print the plan and estimates, then stop.", "switch")
    scheduler: Any = _option(None, "Running", "Run on a Dask cluster.", metavar="ADDRESS")
    prepare: bool = _option(False, "Running", "Job array: do the shared stages only.", "switch")
    part: str | None = _option(None, "Running", "Job array: compute one share.", metavar="I/N")

    @property
    def may_be_mixed(self) -> bool:
        return self.structure in ("auto", "mixed")
# fmt: on

"""The largest inputs that are accepted. Each is well above what today's cohorts need."""

from snpgrove.errors import InputError

MOST_SAMPLES = 10_000_000
MOST_VARIANTS = 1_000_000_000
MOST_TRAIT_CLASSES = 100
MOST_ALLELES = 255
LONGEST_LINE = 1 << 30  # bytes


def check_size(name: object, n_samples: int, n_variants: int) -> None:
    """Refuse genotypes that are empty or beyond the limits."""
    for count, most, what in (
        (n_samples, MOST_SAMPLES, "samples"),
        (n_variants, MOST_VARIANTS, "variants"),
    ):
        if count == 0:
            raise InputError(f"{name} has no {what}. Give a file that holds genotypes.")
        if count > most:
            raise InputError(f"{name} has {count:,} {what}; the limit is {most:,}. Give a subset.")


def check_alleles(path: object, site: str, n_alleles: int) -> None:
    if n_alleles > MOST_ALLELES:
        raise InputError(
            f"{site} in {path} has {n_alleles:,} alleles; the limit is {MOST_ALLELES}. "
            "Split or remove the site."
        )


def check_line_length(path: object, length: int) -> None:
    if length > LONGEST_LINE:
        raise InputError(
            f"{path} has a line of more than {LONGEST_LINE:,} bytes, which is the limit. "
            "Check that it is a text file, or convert it to .bed or .pgen."
        )


def check_record_length(length: int) -> None:
    """A damaged length in a binary file must not become a huge allocation."""
    if length > LONGEST_LINE:
        raise ValueError(f"a record claims {length:,} bytes")

"""The largest inputs that are accepted. Each is well above what today's cohorts need."""

from snpgrove.errors import InputError

MOST_SAMPLES = 10_000_000
MOST_VARIANTS = 1_000_000_000
MOST_COVARIATE_LEVELS = 1_000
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

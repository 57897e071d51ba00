"""Variants as covariates."""

from dataclasses import replace

import numpy as np

from snpgrove.cohort.covariates import Term
from snpgrove.cohort.genome import listed_names, some_of
from snpgrove.cohort.measurements import Measurements
from snpgrove.cohort.model import Cohort
from snpgrove.errors import InputError
from snpgrove.genotypes.source import as_dosages


def with_conditions(found: Measurements, cohort: Cohort, names: tuple[str, ...]) -> Measurements:
    """A sample without a call is left out: a guess at it would leave part of the signal behind."""
    if not names:
        return found
    lines, known = cohort.entries["LINE"].to_numpy()[found.samples], listed_names(cohort.variants)
    terms = []
    for name in dict.fromkeys(names):
        numbers = np.flatnonzero(known == name)
        if len(numbers) != 1:
            raise InputError(
                f"--condition {name} names {len(numbers)} of the genotyped variants, but must name "
                f"one. Give an ID that one variant has, such as {some_of(known, 2)}."
            )
        counts = as_dosages(cohort.source.read(numbers))[0, lines].astype(np.float64)
        terms.append(Term(name, counts, is_variant=True))
        # Dominance that was left in would come back as a signal at the neighbours.
        if np.isin([0, 1, 2], np.rint(counts)).all():
            terms.append(Term(f"{name} (heterozygous)", 1 - np.abs(counts - 1), is_variant=True))
    return replace(found, covariates=[*found.covariates, *terms])

"""The variants around some hits, as a regression that leads can enter and leave cheaply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from snpgrove.association.scores import TESTED_DOMINANCE
from snpgrove.association.threshold import whitened_codings
from snpgrove.genotypes.source import blocks
from snpgrove.null.codings import inner_products
from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.signals.conditioning import Conditioner, Lead, lead_columns

# Whitened genotypes are kept up to this many; more are read again for each pass.
MOST_KEPT_CELLS = 1 << 24
# A variant of which the leads leave less than this share is one of them, up to rounding.
LEAST_SHARE = 1e-3
# A lead's heterozygotes get an effect of their own from this chi-square.
DOMINANCE_GAIN = 4.0
CLOSEST = 160  # variants by LD with a lead, among which every two are tried


@dataclass(frozen=True)
class Remainder:
    """Every variant's regression on the outcome, given some leads."""

    conditioner: Conditioner
    explained: float  # the sum of squares that the leads take
    dispersion: float  # of what they leave
    parts: Floats  # (variants, 2): the outcome along its allele count, and its dominance beyond
    roots: Floats  # (variants, 2, 2): its two codings in those unit directions
    shares: Floats  # of its allele count's sum of squares that is left; 0 if next to none
    loadings: Floats  # (leads' columns, variants, 2): the codings in a basis of the leads

    @property
    def gains(self) -> Floats:
        """The chi-square of each variant as a lead."""
        additive, dominance = self.parts.T**2 / self.dispersion
        return additive + np.maximum(dominance - DOMINANCE_GAIN, 0)

    def dispersion_after(self, gain: float) -> float:
        explained = self.explained + gain * self.dispersion
        return self.conditioner.dispersion(explained, len(self.loadings) + 1)


class Neighbourhood:
    """Methods take and give variants' numbers, but arrays have a row for each of `variants`."""

    def __init__(self, conditioner: Conditioner, variants: Indices, has_dominance: Mask) -> None:
        self.conditioner, self.model = conditioner, conditioner.model
        self.variants, self.has_dominance = variants, has_dominance
        self._n_codings = 1 + int(has_dominance.any())
        self._products: dict[int, Floats] = {}
        self._closest: dict[int, tuple[Indices, Floats]] = {}
        self._kept: Floats | None = None
        if self._n_codings * len(variants) * self.model.n_samples <= MOST_KEPT_CELLS:
            self._kept = np.concatenate(list(self._blocks(self.rows(variants))), axis=1)
        self.scores, self.squares = np.zeros((len(variants), 2)), np.zeros((len(variants), 2, 2))
        for rows in blocks(self.rows(variants), self.model.n_samples):
            codings = self._codings(slice(rows[0], rows[-1] + 1))
            self.scores[rows, : len(codings)] = (codings @ conditioner.outcome).T
            if len(codings) == 2:
                self.squares[rows] = inner_products(codings)
            else:
                self.squares[rows, 0, 0] = np.vecdot(codings[0], codings[0])

    def rows(self, variants: Indices | Sequence[int]) -> Indices:
        return np.searchsorted(self.variants, variants)

    def lead(self, row: int, remainder: Remainder) -> Lead:
        has_dominance = remainder.parts[row, 1] ** 2 > DOMINANCE_GAIN * remainder.dispersion
        return Lead(int(self.variants[row]), bool(has_dominance))

    def given(self, leads: Sequence[Lead]) -> Remainder:
        loadings, along = self._loadings(leads)
        scores = self.scores - np.tensordot(along, loadings, 1)
        squares = self.squares - np.einsum("kvi,kvj->vij", loadings, loadings)
        shares = squares[:, 0, 0] / np.maximum(self.squares[:, 0, 0], 1e-30)
        varies = shares > LEAST_SHARE
        roots, parts = np.zeros_like(squares), np.zeros_like(scores)
        roots[:, 0, 0] = first = np.sqrt(np.where(varies, squares[:, 0, 0], 1))
        roots[:, 1, 0] = cross = squares[:, 1, 0] / first
        second = squares[:, 1, 1] - cross**2
        has_dominance = varies & self.has_dominance & (second > TESTED_DOMINANCE)
        roots[:, 1, 1] = np.sqrt(second * has_dominance)
        parts[:, 0] = varies * scores[:, 0] / first
        beyond = scores[:, 1] - cross * parts[:, 0]
        np.divide(beyond, roots[:, 1, 1], out=parts[:, 1], where=has_dominance)
        explained = float(along @ along)
        dispersion = self.conditioner.dispersion(explained, len(along))
        shares *= varies
        return Remainder(self.conditioner, explained, dispersion, parts, roots, shares, loadings)

    def r_squared(self, variant: int, remainder: Remainder) -> Floats:
        """Of each variant's allele count with this one's, given the remainder's leads."""
        row, loadings = self.rows([variant])[0], remainder.loadings[:, :, 0]
        self._fetch([variant])
        products = self._products[variant][0, :, 0] - loadings[:, row] @ loadings
        lengths = remainder.roots[:, 0, 0]
        return (remainder.shares > 0) * (products / (lengths * lengths[row])) ** 2

    def closest(self, variant: int) -> tuple[Indices, Floats]:
        """The rows in the strongest LD with a variant, and their allele counts' products."""
        if variant not in self._closest:
            self._fetch([variant])
            links = np.abs(self._products[variant][0, :, 0]) / self._lengths
            rows = np.sort(np.argsort(-links, kind="stable")[:CLOSEST])
            self._closest[variant] = rows, self._count_products(rows, rows)
        return self._closest[variant]

    def correlations(self, rows: Indices, others: Indices) -> Floats:
        """(rows, others), of allele counts."""
        lengths = self._lengths
        return self._count_products(rows, others) / np.outer(lengths[rows], lengths[others])

    @property
    def _lengths(self) -> Floats:
        return np.sqrt(np.maximum(self.squares[:, 0, 0], 1e-30))

    def _count_products(self, rows: Indices, others: Indices) -> Floats:
        products = [
            np.hstack([own[0] @ block[0].T for block in self._blocks(others, 1)])
            for own in self._blocks(rows, 1)
        ]
        return np.vstack(products, dtype=np.float64)

    def coefficients(self, leads: Sequence[Lead]) -> Floats:
        """(2, leads): their joint effects on the outcome, for each coding."""
        loadings, along = self._loadings(leads)
        codings, places = lead_columns(leads)
        own = loadings[:, self.rows([lead.variant for lead in leads])[places], codings]
        coefficients = np.zeros((2, len(leads)))
        coefficients[codings, places] = np.linalg.lstsq(own, along)[0]
        return coefficients

    def _loadings(self, leads: Sequence[Lead]) -> tuple[Floats, Floats]:
        """Every variant's codings, and the outcome, in an orthonormal basis of the leads."""
        if not leads:
            return np.empty((0, *self.scores.shape)), np.empty(0)
        variants = [lead.variant for lead in leads]
        self._fetch(variants)
        codings, places = lead_columns(leads)
        rows = self.rows(variants)[places]
        products = np.array([self._products[variant] for variant in variants])[places, codings]
        values, vectors = np.linalg.eigh(products[:, rows, codings])
        kept = values > 1e-6 * values[-1]
        inverse = (vectors[:, kept] / np.sqrt(values[kept])).T
        return np.tensordot(inverse, products, 1), inverse @ self.scores[rows, codings]

    def _fetch(self, variants: Sequence[int]) -> None:
        """One pass for the products of these variants' codings with every variant's."""
        if not (missing := sorted(set(variants) - self._products.keys())):
            return
        own, count = self._codings(self.rows(missing)), self._n_codings
        products = np.zeros((len(missing), 2, len(self.variants), 2))
        for rows in blocks(np.arange(len(self.variants)), self.model.n_samples):
            block = self._codings(slice(rows[0], rows[-1] + 1)) @ own.reshape(-1, own.shape[2]).T
            block = block.reshape(count, len(rows), count, len(missing))
            products[:, :count, rows[0] : rows[-1] + 1, :count] = block.transpose(3, 2, 1, 0)
        self._products |= dict(zip(missing, products, strict=True))

    def _blocks(self, rows: Indices, count: int = 2) -> Iterator[Floats]:
        return (self._codings(run, count) for run in blocks(rows, self.model.n_samples))

    def _codings(self, rows: Indices | slice, count: int = 2) -> Floats:
        if self._kept is not None:
            return self._kept[:count, rows]
        block = self.model.source.read(self.variants[rows])
        return whitened_codings(self.model, block, min(count, self._n_codings))

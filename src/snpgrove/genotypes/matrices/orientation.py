"""Whether a matrix has its samples in rows or in columns, and the tables that name both."""

from collections.abc import Sequence
from dataclasses import dataclass

from snpgrove.errors import InputError
from snpgrove.genotypes.labels import NO_FAMILY, Labels, sample_frame, variant_frame
from snpgrove.genotypes.matrices.headings import roles
from snpgrove.genotypes.matrices.marker_map import placed, unmangled
from snpgrove.genotypes.store import MatrixHints
from snpgrove.numerics.arrays import Array

COMPARED = 200  # names on each side, to be looked for in the map


@dataclass(frozen=True)
class Margins:
    """The text around a matrix's numbers."""

    name: object
    headings: Sequence[str]  # of the label columns
    labels: Array  # (rows, label columns)
    columns: Sequence[str]  # empty texts where there is no header

    @property
    def row_names(self) -> Array:
        found = roles(self.headings)
        named = [found[role] for role in ("ID", "IID", "NAME") if role in found]
        spare = [at for at in range(len(self.headings)) if at not in found.values()]
        return self.labels[:, [*named, *spare, 0][0]]

    def has_samples_in_rows(self, hints: MatrixHints, otherwise: bool) -> bool:
        """From the option, the map's IDs, the headings or the map's length, in that order."""
        if hints.samples_in is not None:
            return hints.samples_in == "rows"
        markers, found = hints.markers, roles(self.headings)
        sides = self.columns[:COMPARED], self.row_names[:COMPARED]
        # Exact names first: undoing R's changes to a long map is slow.
        for spelling in (list, unmangled):
            known = set(spelling(markers))
            across, down = (2 * len(known.intersection(spelling(n))) > len(n) for n in sides)
            if across != down:
                return across
        if "IID" in found or self.headings[0] == "<Marker>":  # TASSEL's heads the header itself
            return True
        if "ID" in found or "CHROM" in found:
            return False
        fits = len(self.columns) == len(markers), len(self.labels) == len(markers)
        return fits[0] if fits[0] != fits[1] else otherwise

    def tables(self, samples_in_rows: bool) -> Labels:
        columns = {role: self.labels[:, at] for role, at in roles(self.headings).items()}
        ids = self.row_names if samples_in_rows else self.columns
        if not all(ids):
            side = "row" if samples_in_rows else "column"
            raise InputError(
                f"{self.name} has a {side} with no sample ID. Name every sample or, if the {side}s "
                "are variants, give --samples-in."
            )
        if samples_in_rows:
            samples = sample_frame(ids, columns.get("FID", NO_FAMILY))
            return samples, variant_frame(self.name, self.columns)
        if "CHROM" in columns and columns.keys() & {"POS", "MB", "CM"}:
            return sample_frame(ids), placed(self.name, columns | {"ID": self.row_names})
        return sample_frame(ids), variant_frame(self.name, self.row_names)

"""What the headings of a map's or a matrix's label columns mean."""

import re
from collections.abc import Sequence

from snpgrove.tables.headers import SAMPLE_NAMES

MARKER = "(snp|marker|variant|locus|rs)s?(id|name|number)?"
LINE = "(line|genotype|geno|taxon|clone|variety|cultivar|entry|animal|ind|g)s?(id|name)?"
# Of two columns with one role, the heading that fits the earlier pattern is used.
ROLES = (
    ("ID", MARKER),
    ("CHROM", "(chr|chrom|chromosome|contig|scaffold|seqname)s?(id|name|number|no)?"),
    ("CHROM", "lg|linkagegroup"),
    ("POS", "(physical|phys|bp|basepair)?(pos|position|location|coordinate)(bp)?|bp|basepair"),
    ("MB", "(pos|position)?mbp?"),
    ("CM", "(genetic|map|pos|position)?(cm|centimorgans?)(pos|position)?"),
    ("CM", "(genetic|map)(pos|position|distance)"),
    ("REF", "ref"),
    ("ALT", "alt|counted"),
    ("NAME", "id|name"),  # of a sample or of a marker
    ("FID", "fid|familyid"),
    ("IID", "|".join(SAMPLE_NAMES)),
    ("IID", LINE),
    ("OTHER", "|alleles?|strand|pat|mat|sex|phenotype|unnamed0"),
)


def _rank(heading: str) -> int | None:
    plain = re.sub(r"[\W_]", "", heading).lower() or heading  # "." is a variant's ID
    return next((at for at, (_, form) in enumerate(ROLES) if re.fullmatch(form, plain)), None)


def roles(headings: Sequence[str]) -> dict[str, int]:
    """The column of each role that some heading names."""
    ranked = [(rank, at) for at, rank in enumerate(map(_rank, headings)) if rank is not None]
    return {ROLES[rank][0]: at for rank, at in sorted(ranked, reverse=True)}


def count_labels(headings: Sequence[str]) -> int:
    """How many columns name a matrix's rows: the first, and those after it with known headings."""
    count = 1
    # A marker may be called SNP1 or rs12, but hardly SNP or rs.
    while count < len(headings) - 1 and _rank(headings[count]) is not None:
        count += 1
    return count

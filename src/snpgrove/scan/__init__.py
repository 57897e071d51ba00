"""The pass over the genome, and its table of variants."""

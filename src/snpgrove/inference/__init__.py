"""From statistics and importances to scores, p-values, loci and pairs."""

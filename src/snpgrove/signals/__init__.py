"""From significant variants to signals."""

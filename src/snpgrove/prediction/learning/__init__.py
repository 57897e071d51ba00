"""How a predictive model is fitted and cross-validated."""

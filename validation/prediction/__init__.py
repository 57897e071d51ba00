"""Accuracy, honesty and speed of `snpgrove train`, beside the usual predictors."""

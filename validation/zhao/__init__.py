"""The experiments of Zhao et al. 2012, rebuilt with snpgrove's own functions."""

"""Arrays, compiled kernels and numerical routines that know no genetics."""

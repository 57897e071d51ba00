"""The experiments of Walters et al. 2012, Bioinformatics 28:2615."""

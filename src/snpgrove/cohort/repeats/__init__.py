"""Lines that were measured several times: in a trial, or as samples with the same genotype."""

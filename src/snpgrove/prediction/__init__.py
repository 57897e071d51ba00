"""Models that predict a trait: their form, their file, and their use on new samples."""

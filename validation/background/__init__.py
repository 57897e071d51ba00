"""What the whole-genome model gains, beside BOLT-LMM and GEMMA."""

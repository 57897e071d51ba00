"""The passes over the genome: tests, the screen, decoys and tree fits."""

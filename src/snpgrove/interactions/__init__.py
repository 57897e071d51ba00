"""The second stage: a search for interacting pairs, and the tests that decide on them."""

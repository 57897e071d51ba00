"""The tree engine. It knows no genetics."""

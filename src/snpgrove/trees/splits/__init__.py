"""The searches for a node's best split."""

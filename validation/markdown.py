"""Tables as the docs show them."""


def markdown(table):
    """A DataFrame as a Markdown table, with floats to three significant digits."""
    cells = table.map(lambda value: f"{value:.3g}" if isinstance(value, float) else str(value))
    rows = [table.columns, ["---"] * table.shape[1], *cells.to_numpy()]
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)

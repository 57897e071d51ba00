"""Users' tables of samples, from text, spreadsheets or Python."""

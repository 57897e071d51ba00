"""Reading and writing bytes and text safely, within stated limits."""

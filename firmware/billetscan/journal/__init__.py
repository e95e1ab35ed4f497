"""The SQLite journal: billets, flaws, their excerpts, and events."""

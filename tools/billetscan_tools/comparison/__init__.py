"""The experiments of both papers, by their own protocols."""

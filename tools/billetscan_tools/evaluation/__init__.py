"""Measures how well a model finds flaws and leaves good steel alone."""

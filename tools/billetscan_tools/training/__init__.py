"""Fitting models to scans."""

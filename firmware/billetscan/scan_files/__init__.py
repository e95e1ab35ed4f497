"""Reads stored scans, whatever wrote them."""

"""The routes that docs/api.md describes."""

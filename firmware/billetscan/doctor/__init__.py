"""The checks of `billetscan doctor`."""

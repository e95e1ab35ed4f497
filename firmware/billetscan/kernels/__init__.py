"""Compiled inner loops: arrays in, arrays out, no I/O and no configuration."""

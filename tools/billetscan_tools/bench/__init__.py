"""Benchmarks, and the peers that they run beside the product."""

"""Everything off the hot path: simulators, training, evaluation and benchmarks."""

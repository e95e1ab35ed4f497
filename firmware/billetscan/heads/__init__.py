"""Sources of profiles. Every head yields the same `ProfileBatch`."""

"""The box as a system service: its start, its settings, its self-test and its backups."""

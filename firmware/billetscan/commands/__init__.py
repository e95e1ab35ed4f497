"""The subcommands that the box itself needs."""

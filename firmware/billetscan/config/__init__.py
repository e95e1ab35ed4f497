"""The YAML file that describes one box."""

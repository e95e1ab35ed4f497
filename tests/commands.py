"""Runs the command in this process."""

from click.testing import CliRunner

from billetscan.cli import main

PITCH = ("--dx", "0.1", "--dy", "0.7")


def billetscan(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)

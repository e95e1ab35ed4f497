"""Decides whether an update is kept: exits with the cause if it is not."""

import sys

from billetscan.appliance import places
from billetscan.appliance.readiness import awaited_trouble

_STEADY_S = 10.0  # an inspector that keeps dying looks sound in between


def failure() -> str | None:
    trouble = awaited_trouble(_STEADY_S)
    if trouble and not (places.REFUSAL.exists() and _old_version_refused_too()):
        return trouble
    # Only now, or the service and this would both compile the kernels.
    from billetscan.doctor.known_billet import misjudgement

    return misjudgement()


def _old_version_refused_too() -> bool:
    """A configuration that was edited since may be one that it would run."""
    try:
        return places.CONFIG.stat().st_mtime_ns <= places.OLD_REFUSAL.stat().st_mtime_ns
    except OSError:
        return False


if __name__ == "__main__":
    sys.exit(failure())

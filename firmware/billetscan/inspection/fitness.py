"""Whether a head samples finely enough to see the flaws that a recipe asks for."""

from billetscan.inspection.settings import Recipe
from billetscan.profiles import HeadGeometry

NARROWEST_FLAW_MM = 0.5
POINTS_ACROSS, PROFILES_ALONG = 3, 2


def too_coarse(head: HeadGeometry, recipe: Recipe) -> str | None:
    """A sentence that says what the head may miss, or None."""
    width_mm, length_mm = POINTS_ACROSS * head.dx_mm, PROFILES_ALONG * head.dy_mm
    limits = [f"narrower than {width_mm:.2g} mm"] if width_mm > NARROWEST_FLAW_MM * 1.001 else []
    if length_mm > recipe.shortest_flaw_mm:
        limits.append(f"shorter than {length_mm:.2g} mm")
    if not limits:
        return None
    return (
        f"at {head.dx_mm:g} x {head.dy_mm:g} mm this head is too coarse for a flaw of "
        f"{NARROWEST_FLAW_MM:g} x {recipe.shortest_flaw_mm:g} mm, and may miss flaws {' or '.join(limits)}"
    )

"""Decides whether a flaw of a given size exceeds a recipe's limits, for the box and for its evaluation."""

from typing import NamedTuple

from msgspec.structs import replace

from billetscan.inspection.settings import Recipe

MAX_EXCUSED_DEPTH_RATIO = 2.0  # `min_length_mm` excuses no flaw of this many times `min_depth_mm`

# The model itself decides on flaws down to these limits, so only a more lenient recipe compares sizes.
_FINEST_RECIPE = Recipe()


class Thresholds(NamedTuple):
    """The fraction of each limit from which a flaw counts."""

    length: float
    depth: float
    excused_depth: float


EXACT = Thresholds(length=1.0, depth=1.0, excused_depth=1.0)
# A flaw of exactly the limit may measure this small. Depths of twice the limit are accurate to 15%.
MEASURED = Thresholds(length=0.75, depth=0.75, excused_depth=0.85)


def exceeds_limits(
    recipe: Recipe, size_mm: float, depth_mm: float, floor_seen: bool, thresholds: Thresholds = MEASURED
) -> bool:
    """`size_mm` is the flaw's greatest extent. A hidden floor may be at any depth, so no limit excuses it."""
    if not floor_seen or depth_mm >= thresholds.excused_depth * MAX_EXCUSED_DEPTH_RATIO * recipe.min_depth_mm:
        return True
    is_short = (
        recipe.min_length_mm > _FINEST_RECIPE.min_length_mm
        and size_mm < thresholds.length * recipe.min_length_mm
    )
    is_shallow = (
        recipe.min_depth_mm > _FINEST_RECIPE.min_depth_mm
        and depth_mm < thresholds.depth * recipe.min_depth_mm
    )
    return not (is_short or is_shallow)


def remove_size_limits(recipe: Recipe) -> Recipe:
    """The recipe under which `exceeds_limits` holds for everything that the model finds."""
    return replace(
        recipe,
        min_depth_mm=min(recipe.min_depth_mm, _FINEST_RECIPE.min_depth_mm),
        min_length_mm=min(recipe.min_length_mm, _FINEST_RECIPE.min_length_mm),
    )

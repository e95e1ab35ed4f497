"""The names and settings of the second paper's 40 features. Its Table 1 has them in this order."""

import math
from dataclasses import dataclass

_SHAPE = (
    "area_mm2",
    "polar_distance_mm",
    "euler_number",
    "eccentricity",
    "major_axis_mm",
    "minor_axis_mm",
    "orientation",
    "diameter_mm",
    "extent",
)

OF_HEIGHTS = (
    *(f"singular_value_{rank}" for rank in (2, 3, 4)),
    "highest_detail",
    "lowest_detail",
    *(f"{side}_detail_{measure}" for side in ("high", "low") for measure in _SHAPE[:2]),
    *(f"cosine_{frequencies}" for frequencies in ("00", "01", "02", "03", "10", "20", "30")),
)
FEATURES = (
    *OF_HEIGHTS,
    "deviation",
    "skewness",
    "kurtosis",
    "highest",
    "lowest",
    "error_likelihood",
    *(f"{side}_{measure}" for side in ("raised", "sunken") for measure in _SHAPE),
)


@dataclass(frozen=True)
class Thresholds:
    """The paper's T, up and down. Like all depths, they shrink with a least flaw of under 1 mm."""

    depth_mm: float = 0.5
    detail_mm: float = 0.25

    def __post_init__(self) -> None:
        if not (0 < self.depth_mm < math.inf and 0 < self.detail_mm < math.inf):
            raise ValueError("the features' thresholds must be lengths above 0")

"""What a head's counts mean in mm: from its Scan3d features, unless the configuration says otherwise."""

import math

import numpy as np

from billetscan.arrays import Floats
from billetscan.config.heads import HeadConfig
from billetscan.heads.gige.chunks import ChunkMap, Chunks
from billetscan.heads.gige.device import Device
from billetscan.heads.head import HeadError

_MM_PER_UNIT = {"Millimeter": 1.0, "Micrometer": 0.001, "Inch": 25.4}
_NO_COUNT = -1
_PITCH_TOLERANCE = 0.02


class Calibration:
    """Given a frame's `chunks`, a Scan3d feature that the head lacks is looked for there."""

    def __init__(self, config: HeadConfig, device: Device, chunk_map: ChunkMap | None, chunks: Chunks):
        self._config, self._device, self._chunk_map, self._chunks = config, device, chunk_map, chunks
        unit = device.text("Scan3dDistanceUnit") if device.has("Scan3dDistanceUnit") else "Millimeter"
        mode = device.text("Scan3dOutputMode") if device.has("Scan3dOutputMode") else ""
        self._is_rectified = mode.startswith("Rectified")
        self._mm_per_unit = math.nan if mode.startswith("Uncalibrated") else _MM_PER_UNIT.get(unit, math.nan)

    def scale(self, has_x: bool) -> Floats:
        """As the decoding kernels take it."""
        config = self._config
        step_mm = self._mm("C", "Scale", config.height_step_mm)
        if not 0 < abs(step_mm) < math.inf:
            raise HeadError("does not say how many mm a count of height is; set the key height_step_mm")
        offset_mm = np.nan_to_num(self._mm("C", "Offset", config.height_offset_mm))
        if self._is_rectified and not has_x:
            self._check_pitch()
        sign = -1 if config.z_grows_away else 1
        heights = (
            sign * step_mm,
            sign * offset_mm,
            self._invalid(),
            config.min_height_mm,
            config.max_height_mm,
        )
        return np.array([*heights, *(self._columns() if has_x else (0, 0))], np.float32)

    def _columns(self) -> tuple[float, float]:
        config = self._config
        step_mm = self._mm("A", "Scale", config.x_step_mm)
        if not 0 < abs(step_mm) < math.inf:
            raise HeadError("does not say how many mm a count of X is; set the key x_step_mm")
        offset_mm = float(np.nan_to_num(self._mm("A", "Offset", "auto")))
        left_mm = offset_mm if isinstance(config.left_mm, str) else config.left_mm
        return step_mm / config.dx_mm, (offset_mm - left_mm) / config.dx_mm

    def _check_pitch(self) -> None:
        pitch_mm = abs(self._mm("A", "Scale", self._config.x_step_mm))
        if abs(pitch_mm / self._config.dx_mm - 1) > _PITCH_TOLERANCE:
            raise HeadError(f"has its points {pitch_mm:.4g} mm apart; set the key dx_mm to match")

    def _invalid(self) -> float:
        """Where nothing is said, 0 is missing: a depth that is none must never be read as one."""
        if (chosen := self._config.invalid_value) != "auto":
            return _NO_COUNT if isinstance(chosen, str) else chosen
        stated = self._value("C", "Scan3dInvalidDataValue")
        return 0 if math.isnan(stated) else stated

    def _mm(self, axis: str, quantity: str, chosen: float | str) -> float:
        if not isinstance(chosen, str):
            return chosen
        return self._value(axis, f"Scan3dCoordinate{quantity}") * self._mm_per_unit

    def _value(self, axis: str, feature: str) -> float:
        """NaN if the head does not say."""
        if self._device.has(feature):
            self._select("Scan3dCoordinateSelector", axis)
            return self._device.number(feature)
        if self._chunk_map and f"Chunk{feature}" in self._chunk_map:
            self._select("ChunkScan3dCoordinateSelector", axis)
            return float(self._chunk_map.field(f"Chunk{feature}").read(self._chunks)[0])
        return math.nan

    def _select(self, selector: str, axis: str) -> None:
        if self._device.has(selector):
            self._device.set(selector, f"Coordinate{axis}")

"""Where a shaking billet lies under the head, profile by profile."""

import math

import numpy as np
from numpy.random import Generator

from billetscan.arrays import Doubles
from billetscan_tools.simulator.envelope import LINE_SPEED_MM_S, log_uniform


def vibration(rng: Generator, along_mm: Doubles, amplitude: float, max_step: float) -> Doubles:
    """Tones of 2 to 100 Hz and jitter, with jolts of up to `max_step` on top, all within `amplitude`."""
    time_s = along_mm / LINE_SPEED_MM_S
    tones = np.zeros_like(time_s)
    for _ in range(rng.integers(2, 6)):
        hertz = log_uniform(rng, 2, 100)
        tones += hertz ** -rng.uniform(0.3, 1.2) * np.sin(2 * math.pi * (hertz * time_s + rng.random()))
    tones *= amplitude / max(np.abs(tones).max(), 1e-9)
    tones *= min(1.0, 0.7 * max_step / np.abs(np.diff(tones)).max(initial=1e-9))

    jitter = rng.uniform(-1, 1, len(time_s)) * max_step * rng.choice([0.0, 0.05, 0.15])
    motion = tones + jitter
    for start in rng.integers(0, len(time_s), rng.poisson(rng.uniform(1, 12) * along_mm[-1] / 1000)):
        since_s = time_s[start : start + 2000] - time_s[start]
        ringing = np.cos(2 * math.pi * rng.uniform(0, 100) * since_s) * np.exp(
            -since_s / log_uniform(rng, 5e-4, 0.03)
        )
        motion[start : start + 2000] += rng.choice([-1, 1]) * rng.uniform(0.5, 1) * max_step * ringing
    return np.asarray(np.clip(motion, -amplitude, amplitude))


def wander(rng: Generator, along_mm: Doubles, shortest_mm: float, longest_mm: float) -> Doubles:
    """A slow, smooth change between -1 and 1."""
    waves = [
        np.sin(2 * math.pi * (along_mm / log_uniform(rng, shortest_mm, longest_mm) + rng.random()))
        for _ in range(3)
    ]
    return np.asarray(np.mean(waves, axis=0))

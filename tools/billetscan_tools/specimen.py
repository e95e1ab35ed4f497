"""A scan together with what is known to be in it, whether it was simulated, injected or labelled."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Flags
from billetscan.inspection.scans import scan_batches
from billetscan.profiles import ProfileBatch
from billetscan.scan_files.scan import Scan
from billetscan_tools.simulator.billet import SimulatedBillet
from billetscan_tools.simulator.flaws import TrueFlaw
from billetscan_tools.simulator.patch import Patch, footprint

_BRIGHTEST_STEEL = 100  # in the simulator: what reflects more and is no flaw is glare


@dataclass(frozen=True)
class Specimen(Scan):
    flaws: tuple[TrueFlaw, ...] = ()
    flaw_patches: tuple[Patch, ...] = ()
    glare_patches: tuple[Patch, ...] = ()

    @classmethod
    def simulated(cls, billet: SimulatedBillet) -> "Specimen":
        (whole,) = billet.batches(billet.profiles)
        flaw_patches, others = billet.patches[: len(billet.flaws)], billet.patches[len(billet.flaws) :]
        glare_patches = tuple(patch for patch in others if (patch.reflectance or 0) > _BRIGHTEST_STEEL)
        return cls(billet.head, whole.height_mm, whole.reflectance, billet.flaws, flaw_patches, glare_patches)

    def with_known(self, flaws: Sequence[TrueFlaw]) -> "Specimen":
        """For flaws that are in the scan already, and known only by their boxes."""
        patches = []
        for flaw in flaws:
            first, stop = int(flaw.start_mm / self.head.dy_mm), math.ceil(flaw.end_mm / self.head.dy_mm)
            rows = np.arange(first, min(stop, len(self.height_mm)))
            reach_mm = min(flaw.width_mm / 2 + flaw.wander_mm, self.head.points * self.head.dx_mm)
            columns, _ = footprint(np.array([flaw.across_mm]), reach_mm, self.head.dx_mm)
            patches.append(Patch.of_grid(rows, columns, np.array(np.nan), self.head.points))
        return dataclasses.replace(self, flaws=tuple(flaws), flaw_patches=tuple(patches))

    def part(self, rows: slice) -> "Specimen":
        """The known flaws keep their places on the steel."""
        start_mm = rows.start * self.head.dy_mm
        flaws = [
            dataclasses.replace(
                flaw, start_mm=max(0, flaw.start_mm - start_mm), end_mm=flaw.end_mm - start_mm
            )
            for flaw in self.flaws
            if flaw.end_mm > start_mm and flaw.start_mm < rows.stop * self.head.dy_mm
        ]
        reflectance = None if self.reflectance is None else self.reflectance[rows]
        return Specimen(self.head, self.height_mm[rows], reflectance).with_known(flaws)

    def parts(self, most_mm: float) -> list["Specimen"]:
        count = math.ceil(self.length_mm / most_mm)
        edges = [len(self.height_mm) * number // count for number in range(count + 1)]
        return [self.part(slice(*rows)) for rows in itertools.pairwise(edges)]

    def batches(self) -> Iterator[ProfileBatch]:
        return scan_batches(self.head, self.height_mm, self.reflectance)

    def flawed_points(self, deeper_than_mm: float) -> Flags:
        flawed = np.zeros(self.height_mm.shape, np.bool_)
        for patch in self.flaw_patches:
            deep = ~(patch.change_mm > -deeper_than_mm)
            flawed[patch.rows[deep], patch.columns[deep]] = True
        return flawed

    def glare_points(self) -> Flags:
        shiny = np.zeros(self.height_mm.shape, np.bool_)
        for patch in self.glare_patches:
            shiny[patch.rows, patch.columns] = True
        return shiny

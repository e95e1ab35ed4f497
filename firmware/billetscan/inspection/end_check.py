"""Looks for independent confirmation of a live billet's ends, because a dead laser also looks like an end."""

from collections.abc import Iterable

import numpy as np

from billetscan.arrays import Doubles, Flags
from billetscan.inspection.billet import Billet
from billetscan.inspection.presence import Edge, PresenceInterval
from billetscan.inspection.settings import Tracking
from billetscan.inspection.station import Station
from billetscan.plc.states import Reason
from billetscan.results import Event

_CUT_MM = 15.0  # by how much a barrier and a head may disagree on where a cut end is


class EndCheck:
    """Confirmation comes from billet present, a second head, the background or the recipe's length range."""

    def __init__(self, stations: Iterable[Station], tracking: Tracking) -> None:
        self.has_withheld_good = False  # for lack of confirmation, since the last billet that had it
        self._stations, self._tolerance_mm = list(stations), tracking.end_tolerance_mm
        self._lags: Flags | None = None  # which of an edge's lags the earlier billets have left possible
        self._offset_mm = 0.0  # of the signal, besides its lag
        self._is_lag_confirmed = False

    def locate_edge_mm(self, edge: Edge) -> float:
        """The best estimate of a billet's end that no head saw."""
        return (
            edge.position_mm
            if self._lags is None
            else float(np.median(edge.by_lag_mm[self._lags])) - self._offset_mm
        )

    def apply_signal(self, billet: Billet, intervals: list[PresenceInterval]) -> list[Event]:
        """Extend the billet by steel that its intervals of billet present show, and no head did."""
        rise, fall = intervals[0].rise, intervals[-1].fall
        if not (fall and fall.is_measured):
            return []
        if not (rise.is_measured and billet.seen_span_mm):
            if billet.has_unseen_tail or not billet.seen_span_mm:
                billet.extend_end(self.locate_edge_mm(fall))
            return []
        start_mm, end_mm = billet.seen_span_mm
        start_errors_mm, end_errors_mm = rise.by_lag_mm - start_mm, fall.by_lag_mm - end_mm
        max_shorter_mm, max_longer_mm = (
            max(self._tolerance_mm, each.uncertainty_mm + _CUT_MM) for each in (rise, fall)
        )
        # By how much the signal is longer than the steel. At a constant speed it is the same for every lag.
        excess_mm = end_errors_mm - start_errors_mm
        covers_steel = (start_errors_mm <= _CUT_MM + rise.uncertainty_mm) & (end_errors_mm >= -_CUT_MM)
        lags = self._lags if self._lags is not None else covers_steel | ~covers_steel.any()
        min_mm, max_mm = float(excess_mm[lags].min()), float(excess_mm[lags].max())
        is_ambiguous = max_mm - min_mm > 2 * max(max_shorter_mm, max_longer_mm)
        is_incomplete = min_mm > max_longer_mm
        is_confirmed = max_mm >= -max_shorter_mm and not (is_incomplete or is_ambiguous)
        events = self._add_missing_steel(billet, rise, fall, (min_mm + max_mm) / 2) if is_incomplete else []
        if is_confirmed or is_incomplete:
            billet.has_signal_ends, billet.is_cut_off = True, False
        if is_confirmed or is_ambiguous or not self._is_lag_confirmed:
            fits_length = (-max_shorter_mm <= excess_mm) & (excess_mm <= max_longer_mm)
            self._update_lags(start_errors_mm, fits_length, rise, is_confirmed)
        return events

    def _update_lags(
        self, start_errors_mm: Doubles, fits_length: Flags, rise: Edge, is_confirmed: bool
    ) -> None:
        """Keep the lags that put the rise at the billet's start, and give the signal the billet's length."""
        offset_mm = start_errors_mm.item(np.abs(start_errors_mm).argmin())
        lags = fits_length & (np.abs(start_errors_mm - offset_mm) <= _CUT_MM + rise.uncertainty_mm)
        if lags.any():
            common = lags if self._lags is None else lags & self._lags
            self._lags, self._is_lag_confirmed = common if common.any() else lags, is_confirmed
            self._offset_mm = float(np.median(start_errors_mm[self._lags]))

    def confirm_ends(self, billet: Billet) -> list[Event]:
        """Once its ends are final. Without confirmation the billet is not good."""
        length = billet.standard.recipe.billet_length
        if length and not length.min_mm <= billet.length_mm <= length.max_mm:
            return billet.flag_position() + billet.reject_ends(
                Reason.WRONG_LENGTH
            )  # the encoder may be wrong
        # Where one of several heads has not shown an end, its side is uninspected already.
        if billet.has_signal_ends or length or len(self._stations) > 1 or self._has_background(billet):
            self.has_withheld_good = False
            return []
        self.has_withheld_good |= not billet.has_findings
        return billet.reject_ends(Reason.ENDS_UNCONFIRMED)

    def _has_background(self, billet: Billet) -> bool:
        station, tolerance_mm = self._stations[0], self._tolerance_mm
        return station.saw_background(
            billet.start_mm - tolerance_mm, billet.start_mm
        ) and station.saw_background(billet.end_mm, billet.end_mm + tolerance_mm)

    def _add_missing_steel(self, billet: Billet, rise: Edge, fall: Edge, missing_mm: float) -> list[Event]:
        """The lag tells at which end it is missing. If the lag is not known yet, it may be either."""
        assert billet.seen_span_mm
        start_mm, end_mm = billet.seen_span_mm
        fits_start, fits_end = (
            edge.earliest_mm <= seen_mm <= edge.position_mm + self._tolerance_mm
            for edge, seen_mm in ((rise, start_mm), (fall, end_mm))
        )
        if not self._is_lag_confirmed and (fits_start or fits_end):
            before_mm, after_mm = missing_mm * fits_end, missing_mm * fits_start
        else:
            before_mm = min(max(start_mm - self.locate_edge_mm(rise), 0.0), missing_mm)
            if min(before_mm, missing_mm - before_mm) < self._tolerance_mm / 2:
                before_mm = missing_mm * round(before_mm / missing_mm)
            after_mm = missing_mm - before_mm
        events = billet.extend_start(start_mm - before_mm) if before_mm else []
        billet.extend_end(end_mm + after_mm, duplicate_mm=before_mm + after_mm - missing_mm)
        return events

"""A GigE Vision head: stays connected, and tells a dead head from a line that stands."""

import threading
import time
from contextlib import ExitStack, closing

from billetscan.config.heads import HeadConfig
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.gige.aravis import aravis
from billetscan.heads.gige.connection import Connection
from billetscan.heads.gige.probe import Probe
from billetscan.heads.head import HeadError, no_profiles
from billetscan.heads.odometer import Odometer
from billetscan.plc.states import Reason
from billetscan.profiles import ProfileBatch

_POLL_S = 0.03
_ANSWER_S = 0.005
_RECONNECT_S = 0.25
_LONGEST_ASK_S = 2.0
_FAREWELL_S = 1.0
_STANDING_S = 1.0
_MOST_UNSEEN_FRAMES = 3  # beyond what the line travels in `timeout_s`


class GigeHead:
    def __init__(self, config: HeadConfig, conveyor: Conveyor) -> None:
        aravis()  # a missing library is no fault of the head's, and no waiting will bring it
        self._config, self._odometer = config, Odometer(config, conveyor)
        self._link: tuple[Probe, Connection] | None = None
        self._cleanup = ExitStack()
        self._closer: threading.Thread | None = None
        self._heard_monotonic_s = 0.0
        self._is_stalled = False  # it sent nothing while the line moved, and has sent nothing since

    def read(self) -> ProfileBatch | None:
        try:
            probe, connection = self._link = self._link or self._connect()
            if not (received := connection.receive(_POLL_S)):
                return self._on_silence(probe)
        except HeadError as error:
            self._disconnect()
            raise error.with_prefix(self._config.address) from error
        self._heard_monotonic_s, self._is_stalled = time.monotonic(), False
        try:
            return self._odometer.place(*received)
        except HeadError as error:  # a fault of the position, which reconnecting would not mend
            raise error.with_prefix(self._config.address) from error

    def close(self) -> None:
        self._disconnect()
        if self._closer:
            self._closer.join(_FAREWELL_S)

    def _connect(self) -> tuple[Probe, Connection]:
        if self._closer:
            time.sleep(_RECONNECT_S)
        try:
            probe = self._cleanup.enter_context(closing(Probe(self._config.address)))
        except OSError as error:
            raise HeadError(f"cannot be reached: {error.strerror}") from error
        probe.ask(min(self._config.timeout_s, _LONGEST_ASK_S))
        if probe.answered_monotonic_s < 0:
            raise HeadError("does not answer")
        if probe.is_controlled:
            raise HeadError("is controlled by another program")
        connection = Connection(self._config, probe, self._cleanup)
        probe.is_controlled, self._heard_monotonic_s = True, time.monotonic()
        return probe, connection

    def _on_silence(self, probe: Probe) -> ProfileBatch | None:
        config = self._config
        probe.ask(_ANSWER_S)
        overdue_s = time.monotonic() - config.timeout_s
        if not probe.is_controlled:
            raise HeadError("has restarted, or dropped the connection")
        if config.trigger == "free":
            if self._heard_monotonic_s > overdue_s - config.frame_profiles / config.rate_hz:
                return None
            if probe.answered_monotonic_s > overdue_s + config.timeout_s / 2:
                raise HeadError("sends no whole frames; check trigger, packet_bytes and the firewall")
        if config.trigger == "free" or max(probe.answered_monotonic_s, self._heard_monotonic_s) < overdue_s:
            raise HeadError("does not answer")
        slack_mm = (
            config.speed_mm_s * config.timeout_s + _MOST_UNSEEN_FRAMES * config.frame_profiles * config.dy_mm
        )
        if self._odometer.measure_line_travel_mm(self._heard_monotonic_s) > slack_mm:
            self._is_stalled = True
            raise HeadError("sends nothing while the line moves; check its encoder", Reason.ENCODER_FAULT)
        if self._is_stalled and self._odometer.measure_line_travel_mm(time.monotonic() - _STANDING_S):
            return None
        # Until it has answered since its last frame, it may be dead.
        return no_profiles(config.geometry) if probe.answered_monotonic_s > self._heard_monotonic_s else None

    def _disconnect(self) -> None:
        self._link = None
        self._odometer.restart()
        self._closer = threading.Thread(
            target=self._cleanup.pop_all().close, name="closing head", daemon=True
        )
        self._closer.start()

"""One connection to a head: sets it up, and turns its frames into stamped profiles."""

import time
from contextlib import ExitStack, suppress

import numpy as np

from billetscan.arrays import Bytes, Floats
from billetscan.config.heads import HeadConfig
from billetscan.heads.clock import HeadClock
from billetscan.heads.gige.calibration import Calibration
from billetscan.heads.gige.chunks import AT_FIELDS, ChunkMap, Chunks, split_chunks
from billetscan.heads.gige.device import Device
from billetscan.heads.gige.pixels import Pixels
from billetscan.heads.gige.probe import Probe
from billetscan.heads.gige.protocol import LATCH_BIT, MULTIPART_BIT, Register
from billetscan.heads.gige.stream import Frame, Stream
from billetscan.heads.head import HeadError
from billetscan.heads.travel import Stamps

_HEARTBEAT_TIMEOUT_MS = 2000  # how long a crashed box locks the head. Aravis beats once a second
_LARGEST_FRAME_BYTES = 8 << 20
_RESEND_SHARE = 0.5  # of `timeout_s`
_LATCHES = 8
_SHORT_IDS = 0xFFFF  # 16-bit frame ids wrap, and skip 0


class Connection:
    """All that it opens goes on `cleanup`, whose closing blocks for seconds if the head is dead."""

    def __init__(self, config: HeadConfig, probe: Probe, cleanup: ExitStack) -> None:
        self._config = config
        self._device = device = Device(probe.own_address, config.address)
        cleanup.callback(device.close)
        self._configure(probe.mtu_bytes)
        chunk_map = ChunkMap(device) if config.chunks == "sick" else None
        self._fields = chunk_map.line_fields() if chunk_map else AT_FIELDS if config.chunks == "at" else None
        chunks: Chunks = {}  # of the latest frame
        self._chunks = chunks
        # The closure must not capture `self`: the cycle would keep the frame buffers until a full collection.
        self._pixels = Pixels(
            config, lambda has_x: Calibration(config, device, chunk_map, chunks).scale(has_x)
        )
        self._tick_hz, self._clock = device.tick_hz(), HeadClock()
        self._compare_clocks()
        self._last_id: int | None = None
        self._next_profile = 0

        frame_bytes = round(device.number("PayloadSize"))
        if not 0 < frame_bytes <= _LARGEST_FRAME_BYTES:
            raise HeadError(
                f"has frames of {frame_bytes} bytes; the limit is {_LARGEST_FRAME_BYTES >> 20} MiB"
            )
        frame_hz = config.rate_hz / config.frame_profiles
        self._stream = Stream(device, frame_bytes, frame_hz, _RESEND_SHARE * config.timeout_s)
        cleanup.callback(self._stream.close)
        self._lock_transport(True)
        device.set("AcquisitionStart", "execute")
        cleanup.callback(self._stop)

    def receive(self, patience_s: float) -> tuple[Stamps, Floats, Bytes | None] | None:
        if (frame := self._stream.next_frame(patience_s)) is None:
            return None
        now_s, fields = time.monotonic(), self._fields
        image = self._pixels.range_image(frame.images)
        rows = len(image.lines)
        if fields:
            self._chunks.clear()
            self._chunks.update(split_chunks(frame.payload))
            if fields.valid_lines:
                rows = int(fields.valid_lines.read(self._chunks)[0])
        height_mm, reflectance = self._pixels.decode(image, frame.images, rows)
        counter = self._count(frame, rows) + np.arange(rows)
        if not rows:
            return None
        if fields:
            head_s = fields.timestamp.read(self._chunks, rows) / (self._tick_hz or 1e9)
            encoder = fields.encoder.read(self._chunks, rows).astype(np.int64)
        else:
            head_s = frame.timestamp_s + np.arange(rows) / self._config.rate_hz
            encoder = np.zeros(rows, np.int64)
        self._clock.compare(float(head_s[-1]), now_s)
        return Stamps(counter, encoder, head_s, self._clock.behind_s), height_mm, reflectance

    def _configure(self, mtu_bytes: int) -> None:
        config, device = self._config, self._device
        device.write_register(Register.HEARTBEAT_TIMEOUT_MS, _HEARTBEAT_TIMEOUT_MS)
        self._stop()  # after a crash it may still be sending, with its features locked
        with suppress(HeadError):  # older heads lack these registers; `Pixels` says if reflectance is missing
            if config.reflectance and device.read_register(Register.STREAM_CAPABILITY) & MULTIPART_BIT:
                options = device.read_register(Register.STREAM_CONFIGURATION)
                device.write_register(Register.STREAM_CONFIGURATION, options | MULTIPART_BIT)
        for feature, value in (setting for entry in config.features for setting in entry.items()):
            device.set(feature, value)
        # These come last, because loading a user set would undo them.
        if device.has("AcquisitionMode"):
            device.set("AcquisitionMode", "Continuous")
        if config.chunks != "none" and device.has("ChunkModeActive"):
            device.set("ChunkModeActive", "true")
        device.set("Height", str(config.frame_profiles))
        # Aravis would pass off the frames of larger packets as sound.
        if (packet_bytes := device.fix_packet_bytes(config.packet_bytes)) > mtu_bytes:
            raise HeadError(
                f"would send packets of {packet_bytes} bytes over a link whose MTU is {mtu_bytes}; "
                "lower the key packet_bytes, or raise the MTU"
            )

    def _compare_clocks(self) -> None:
        """A head that cannot latch its clock is timed by the arrival of its frames alone."""
        device = self._device
        with suppress(HeadError):
            for _ in range(_LATCHES if self._tick_hz else 0):
                device.write_register(Register.TIMESTAMP_CONTROL, LATCH_BIT)
                now_s = time.monotonic()
                high, low = map(device.read_register, (Register.TIMESTAMP_HIGH, Register.TIMESTAMP_LOW))
                self._clock.compare((high << 32 | low) / self._tick_hz, now_s)

    def _count(self, frame: Frame, rows: int) -> int:
        """The number of the frame's first profile, counting those of the frames that went missing."""
        last_id, self._last_id = self._last_id or frame.id - 1, frame.id
        missed = frame.id - last_id - 1 if frame.id > last_id else (frame.id - last_id - 1) % _SHORT_IDS
        first = self._next_profile + missed * self._config.frame_profiles
        self._next_profile = first + rows
        return first

    def _stop(self) -> None:
        with suppress(HeadError):
            self._device.set("AcquisitionStop", "execute")
            self._lock_transport(False)

    def _lock_transport(self, is_locked: bool) -> None:
        if self._device.has("TLParamsLocked"):
            self._device.set("TLParamsLocked", str(int(is_locked)))

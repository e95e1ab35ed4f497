"""Control of one GigE Vision device: its GenICam features and its registers."""

import ctypes
import threading
from ctypes import byref, c_size_t, c_uint32

from billetscan.heads.gige.aravis import aravis
from billetscan.heads.head import HeadError

_NEVER_ADJUST = 0
_OPENING = threading.Lock()  # Aravis corrupts its XML parser if two devices are opened at once
_TRUTH = {"true": True, "1": True, "on": True, "false": False, "0": False, "off": False}


class Device:
    """Opened by address, so nothing is broadcast. A call to a dead device blocks for 2.5 s."""

    def __init__(self, own_address: str, address: str) -> None:
        self._arv = arv = aravis()
        ends = [arv.g_inet_address_new_from_string(each.encode()) for each in (own_address, address)]
        try:
            with _OPENING:
                self.handle = arv.arv_gv_device_new(*ends)
        finally:
            for end in ends:
                arv.g_object_unref(end)
        if not arv.arv_gv_device_is_controller(self.handle):
            self.close()
            raise HeadError("is controlled by another program")

    def has(self, feature: str) -> bool:
        return bool(self._arv.arv_device_is_feature_available(self.handle, feature.encode()))

    def text(self, feature: str) -> str:
        value = self._arv.arv_gc_feature_node_get_value_as_string(self._node(feature))
        return (value or b"").decode(errors="replace")

    def number(self, feature: str) -> float:
        node, arv = self._node(feature), self._arv
        read = arv.arv_gc_float_get_value if self._is(node, "float") else arv.arv_gc_integer_get_value
        return float(read(node))

    def set(self, feature: str, value: str) -> None:
        """Parsed here, because Aravis would read a mistyped number as 0, and `True` as false."""
        node, arv = self._node(feature), self._arv
        try:
            if self._is(node, "command"):
                arv.arv_gc_command_execute(node)
            elif self._is(node, "boolean"):
                arv.arv_gc_boolean_set_value(node, _TRUTH[value.lower()])
            elif self._is(node, "integer") and not self._is(node, "enumeration"):
                arv.arv_gc_integer_set_value(node, int(value, 16 if "x" in value.lower() else 10))
            elif self._is(node, "float"):
                arv.arv_gc_float_set_value(node, float(value))
            else:
                arv.arv_gc_feature_node_set_value_from_string(node, value.encode())
        except (ValueError, KeyError):
            raise HeadError(f"refuses {feature}: {value}, which is not of the feature's type") from None
        except HeadError as error:
            raise HeadError(f"refuses {feature}: {value} ({error})") from error

    def address_of(self, register: str) -> int:
        """As the selectors now stand."""
        return int(self._arv.arv_gc_register_get_address(self._node(register)))

    def description(self) -> bytes:
        """The GenICam XML."""
        size = c_size_t()
        start = self._arv.arv_device_get_genicam_xml(self.handle, byref(size))
        return ctypes.string_at(start, size.value).rstrip(b"\0")

    def read_register(self, address: int) -> int:
        value = c_uint32()
        self._arv.arv_device_read_register(self.handle, address, byref(value))
        return value.value

    def write_register(self, address: int, value: int) -> None:
        self._arv.arv_device_write_register(self.handle, address, value)

    def tick_hz(self) -> int:
        """Of its timestamps, or 0 if it does not say."""
        try:
            return int(self._arv.arv_gv_device_get_timestamp_tick_frequency(self.handle))
        except HeadError:
            return 0

    def fix_packet_bytes(self, wanted: int) -> int:
        """Returns the size that the device settled on."""
        self._arv.arv_gv_device_set_packet_size_adjustment(self.handle, _NEVER_ADJUST)
        self._arv.arv_gv_device_set_packet_size(self.handle, wanted)
        return int(self._arv.arv_gv_device_get_packet_size(self.handle))

    def close(self) -> None:
        self._arv.g_object_unref(self.handle)

    def _node(self, feature: str) -> int:
        if not (node := self._arv.arv_device_get_feature(self.handle, feature.encode())):
            raise HeadError(f"has no feature {feature}")
        return int(node)

    def _is(self, node: int, kind: str) -> bool:
        glib_type = getattr(self._arv, f"arv_gc_{kind}_get_type")()
        return bool(self._arv.g_type_check_instance_is_a(node, glib_type))

"""The few calls of Aravis 0.8 that are needed, through ctypes. None of them holds the GIL."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

from billetscan.errors import InputError
from billetscan.heads.head import HeadError

LIBRARY = "libaravis-0.8.so.0"


class _GError(ctypes.Structure):
    _fields_ = (("domain", c_uint32), ("code", c_int), ("message", c_char_p))


_OBJECT, _ERROR = c_void_p, POINTER(POINTER(_GError))

# The result, then the arguments. A last argument of _ERROR is supplied here, and becomes a HeadError.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "g_error_free": (None, c_void_p),
    "g_inet_address_new_from_string": (_OBJECT, c_char_p),
    "g_object_set": (None, _OBJECT, c_char_p),  # variadic
    "g_object_unref": (None, _OBJECT),
    "g_type_check_instance_is_a": (c_int, _OBJECT, c_size_t),
    "arv_gv_device_new": (_OBJECT, _OBJECT, _OBJECT, _ERROR),
    "arv_gv_device_is_controller": (c_int, _OBJECT),
    "arv_gv_device_get_packet_size": (c_uint32, _OBJECT, _ERROR),
    "arv_gv_device_set_packet_size": (None, _OBJECT, c_int, _ERROR),
    "arv_gv_device_set_packet_size_adjustment": (None, _OBJECT, c_int),
    "arv_gv_device_set_stream_options": (None, _OBJECT, c_int),
    "arv_gv_device_get_timestamp_tick_frequency": (c_uint64, _OBJECT, _ERROR),
    "arv_device_create_stream": (_OBJECT, _OBJECT, c_void_p, c_void_p, _ERROR),
    "arv_device_get_feature": (_OBJECT, _OBJECT, c_char_p),
    "arv_device_get_genicam_xml": (c_void_p, _OBJECT, POINTER(c_size_t)),
    "arv_device_is_feature_available": (c_int, _OBJECT, c_char_p, _ERROR),
    "arv_device_read_register": (c_int, _OBJECT, c_uint64, POINTER(c_uint32), _ERROR),
    "arv_device_write_register": (c_int, _OBJECT, c_uint64, c_uint32, _ERROR),
    **{
        f"arv_gc_{kind}_get_type": (c_size_t,)
        for kind in ("boolean", "command", "enumeration", "float", "integer")
    },
    "arv_gc_boolean_set_value": (None, _OBJECT, c_int, _ERROR),
    "arv_gc_command_execute": (None, _OBJECT, _ERROR),
    "arv_gc_float_set_value": (None, _OBJECT, c_double, _ERROR),
    "arv_gc_integer_set_value": (None, _OBJECT, c_int64, _ERROR),
    "arv_gc_feature_node_get_value_as_string": (c_char_p, _OBJECT, _ERROR),
    "arv_gc_feature_node_set_value_from_string": (None, _OBJECT, c_char_p, _ERROR),
    "arv_gc_float_get_value": (c_double, _OBJECT, _ERROR),
    "arv_gc_integer_get_value": (c_int64, _OBJECT, _ERROR),
    "arv_gc_register_get_address": (c_uint64, _OBJECT, _ERROR),
    "arv_stream_get_n_buffers": (None, _OBJECT, POINTER(c_int), POINTER(c_int)),
    "arv_stream_push_buffer": (None, _OBJECT, _OBJECT),
    "arv_stream_timeout_pop_buffer": (_OBJECT, _OBJECT, c_uint64),
    "arv_buffer_new": (_OBJECT, c_size_t, c_void_p),
    "arv_buffer_get_data": (c_void_p, _OBJECT, POINTER(c_size_t)),
    "arv_buffer_get_frame_id": (c_uint64, _OBJECT),
    "arv_buffer_get_n_parts": (c_uint32, _OBJECT),
    "arv_buffer_get_part_data": (c_void_p, _OBJECT, c_uint32, POINTER(c_size_t)),
    "arv_buffer_get_part_data_type": (c_int, _OBJECT, c_uint32),
    "arv_buffer_get_part_height": (c_int, _OBJECT, c_uint32),
    "arv_buffer_get_part_padding": (None, _OBJECT, c_uint32, POINTER(c_int), POINTER(c_int)),
    "arv_buffer_get_part_pixel_format": (c_uint32, _OBJECT, c_uint32),
    "arv_buffer_get_part_width": (c_int, _OBJECT, c_uint32),
    "arv_buffer_get_status": (c_int, _OBJECT),
    "arv_buffer_get_timestamp": (c_uint64, _OBJECT),
}


@functools.cache
def aravis() -> SimpleNamespace:
    """The functions above, by their C names."""
    try:
        library = ctypes.CDLL(LIBRARY)
        functions = {name: getattr(library, name) for name in _SIGNATURES}
    except (OSError, AttributeError) as error:
        raise InputError(
            f"a GigE head needs Aravis 0.8.26 or later: sudo apt-get install libaravis-0.8-0 ({error})"
        ) from error
    for name, (result, *arguments) in _SIGNATURES.items():
        functions[name].restype, functions[name].argtypes = result, arguments
        if _ERROR in arguments:
            functions[name] = _raising(functions[name])
    return SimpleNamespace(**functions)


def _raising(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        error = POINTER(_GError)()
        result = function(*arguments, byref(error))
        if error:
            message = error.contents.message.decode(errors="replace")
            aravis().g_error_free(error)
            raise HeadError(message)
        return result

    return call

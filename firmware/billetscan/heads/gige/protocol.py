"""The numbers of GigE Vision and of the pixel format convention that are used outside Aravis."""

import struct
from enum import IntEnum

CONTROL_PORT = 3956
COMMAND = struct.Struct(">BBHHH")  # KEY, flags, command, length, id
ANSWER = struct.Struct(">HHHH")  # status, command + 1, length, id
KEY, WANTS_ANSWER = 0x42, 0x01
READ_REGISTER = 0x0080

MULTIPART_BIT = 0x40  # in STREAM_CAPABILITY and STREAM_CONFIGURATION
LATCH_BIT = 0x02  # in TIMESTAMP_CONTROL
CHUNK_PART = 0x000A
CHUNK_TAG = struct.Struct(">II")  # id and length, after the chunk's data

AT_FRAME_CHUNK, AT_PROFILE_CHUNK, AT_PROFILE_BYTES = 0x11119999, 0x66669999, 32


class Register(IntEnum):
    HEARTBEAT_TIMEOUT_MS = 0x0938
    TIMESTAMP_CONTROL = 0x0944
    TIMESTAMP_HIGH = 0x0948
    TIMESTAMP_LOW = 0x094C
    CONTROL_PRIVILEGE = 0x0A00
    STREAM_CAPABILITY = 0x0D20
    STREAM_CONFIGURATION = 0x0D24


class PixelFormat(IntEnum):
    Mono8 = 0x01080001
    Mono12p = 0x010C0047
    Mono16 = 0x01100007
    Coord3D_C12p = 0x010C00DA
    Coord3D_C16 = 0x011000B8
    Coord3D_AC16 = 0x022000BB


def bits_per_pixel(pixel_format: int) -> int:
    return pixel_format >> 16 & 0xFF

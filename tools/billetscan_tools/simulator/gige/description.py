"""The simulated head's register map, and the GenICam XML that describes it."""

from enum import IntEnum

from billetscan.heads.gige.protocol import PixelFormat

LINE_CHUNK, SCALE_CHUNK = 0xC0DE0001, 0xC0DE0002
LINE_BYTES = 16  # timestamp, encoder and a spare word, big-endian
AXIS_BYTES = 24  # scale, offset and invalid value, as big-endian doubles, for A, B and C in turn


class Address(IntEnum):
    VERSION = 0x0000
    DEVICE_MODE = 0x0004
    CURRENT_IP = 0x0024
    VENDOR = 0x0048
    MODEL = 0x0068
    SERIAL_NUMBER = 0x00D8
    DESCRIPTION_URL = 0x0200
    INTERFACES = 0x0600
    STREAM_CHANNELS = 0x0904
    CAPABILITY = 0x0934
    TICK_HZ_LOW = 0x0940
    STREAM_PORT = 0x0D00
    PACKET_BYTES = 0x0D04
    STREAM_IP = 0x0D18
    WIDTH = 0xA000
    HEIGHT = 0xA004
    PIXEL_FORMAT = 0xA008
    PAYLOAD_BYTES = 0xA00C
    ACQUIRING = 0xA010
    CHUNK_MODE = 0xA014
    COMPONENTS = 0xA018  # range, then reflectance
    EXPOSURE_US = 0xA020
    OUTPUT_MODE = 0xA028
    AXES = 0xA100
    DESCRIPTION = 0x10000


_OUTPUT_MODES = {"RectifiedC": 0, "CalibratedAC": 1, "UncalibratedC": 2}
_AXES = {"CoordinateA": 0, "CoordinateB": 1, "CoordinateC": 2}
_SCAN3D = ("Scan3dCoordinateScale", "Scan3dCoordinateOffset", "Scan3dInvalidDataValue")


def description(scale_in_chunks: bool) -> bytes:
    line, component = _index("ChunkScanLineSelector", LINE_BYTES), _index("ComponentIndex", 4)
    prefix, port, axes = ("Chunk", "Scales", 0) if scale_in_chunks else ("", "Device", Address.AXES)
    features = {
        "DeviceVendorName": _register("StringReg", Address.VENDOR, 32),
        "DeviceModelName": _register("StringReg", Address.MODEL, 32),
        "Width": _register("IntReg", Address.WIDTH),
        "Height": _register("IntReg", Address.HEIGHT),
        "PayloadSize": _register("IntReg", Address.PAYLOAD_BYTES),
        "PixelFormat": _enumeration({each.name: each.value for each in PixelFormat}, "PixelFormatCode"),
        "Scan3dOutputMode": _enumeration(_OUTPUT_MODES, "OutputModeCode"),
        "ExposureTime": _register("FloatReg", Address.EXPOSURE_US, 8),
        "AcquisitionStart": ("Command", "<pValue>Acquiring</pValue><CommandValue>1</CommandValue>"),
        "AcquisitionStop": ("Command", "<pValue>Acquiring</pValue><CommandValue>0</CommandValue>"),
        "ComponentSelector": _enumeration({"Range": 0, "Reflectance": 1}, "ComponentIndex"),
        "ComponentEnable": ("Boolean", "<pValue>ComponentFlag</pValue>"),
        "ChunkModeActive": ("Boolean", "<pValue>ChunkFlag</pValue>"),
        f"{prefix}Scan3dCoordinateSelector": _enumeration(_AXES, "AxisIndex"),
        **{
            prefix + name: _register("FloatReg", axes + 8 * at, 8, _index("AxisIndex", AXIS_BYTES), port)
            for at, name in enumerate(_SCAN3D)
        },
    }
    nodes = {
        "Root": ("Category", "".join(f"<pFeature>{name}</pFeature>" for name in features)),
        **features,
        "PixelFormatCode": _register("IntReg", Address.PIXEL_FORMAT),
        "OutputModeCode": _register("IntReg", Address.OUTPUT_MODE),
        "Acquiring": _register("IntReg", Address.ACQUIRING),
        "ChunkFlag": _register("IntReg", Address.CHUNK_MODE),
        "ComponentFlag": _register("IntReg", Address.COMPONENTS, 4, component),
        **dict.fromkeys(
            ("ComponentIndex", "AxisIndex", "ChunkScanLineSelector"), ("Integer", "<Value>0</Value>")
        ),
        "ChunkTimestamp": ("Integer", "<pValue>LineTimestamp</pValue>"),
        "ChunkEncoderValue": ("Integer", "<pValue>LineEncoder</pValue>"),
        "LineTimestamp": _register("IntReg", 0, 8, line, "Lines"),
        "LineEncoder": _register("IntReg", 8, 4, line, "Lines"),
        "Device": ("Port", ""),
        "Lines": ("Port", f"<ChunkID>{LINE_CHUNK:X}</ChunkID>"),
        "Scales": ("Port", f"<ChunkID>{SCALE_CHUNK:X}</ChunkID>"),
    }
    body = "\n".join(f'<{kind} Name="{name}">{inside}</{kind}>' for name, (kind, inside) in nodes.items())
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<RegisterDescription ModelName="SimulatedHead" '
        'VendorName="billetscan" SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0" '
        f'xmlns="http://www.genicam.org/GenApi/Version_1_1">\n{body}\n</RegisterDescription>\n'
    ).encode()


def _register(
    kind: str, address: int, length: int = 4, index: str = "", port: str = "Device"
) -> tuple[str, str]:
    order = "" if kind == "StringReg" else "<Endianess>BigEndian</Endianess>"
    return kind, (
        f"<Address>{address:#x}</Address>{index}<Length>{length}</Length><AccessMode>RW</AccessMode>"
        f"<pPort>{port}</pPort><Cachable>NoCache</Cachable>{order}"
    )


def _index(selector: str, stride: int) -> str:
    return f'<pIndex Offset="{stride}">{selector}</pIndex>'


def _enumeration(entries: dict[str, int], value: str) -> tuple[str, str]:
    listed = (f'<EnumEntry Name="{name}"><Value>{code}</Value></EnumEntry>' for name, code in entries.items())
    return "Enumeration", f"{''.join(listed)}<pValue>{value}</pValue>"

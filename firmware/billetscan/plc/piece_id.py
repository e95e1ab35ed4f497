"""Decodes the `piece_id` registers, whose string layout depends on the PLC."""

from array import array

from billetscan.config.plc import PlcConfig


def decode_piece_id(register_bytes: bytes, config: PlcConfig) -> str:
    """`register_bytes` has each register's high byte first. Unprintable characters become "?"."""
    words = array("H", register_bytes)
    if config.piece_id_byte_order == "low_first":
        words.byteswap()
    characters = words.tobytes()
    if config.piece_id_format == "siemens_string":
        # Byte 0 is the declared capacity, byte 1 the length. Bytes past the length are stale.
        characters = characters[2 : 2 + characters[1]]
    text = characters.partition(b"\0")[0].decode("latin-1").strip()
    return "".join(character if character.isprintable() else "?" for character in text)

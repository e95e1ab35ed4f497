import numpy as np
import pytest

from billetscan.heads.gige.chunks import split_chunks
from billetscan_tools.simulator.gige.payload import tagged


@pytest.mark.parametrize("padding_bytes", [0, 4, 1020, 1024, 1028, 9000])
@pytest.mark.parametrize("last", [b"abcd", bytes(256)])  # the second's tag ends in a zero
def test_chunks_are_found_before_any_padding(last, padding_bytes):
    payload = np.frombuffer(tagged(1, b"1234") + tagged(2, last) + bytes(padding_bytes), np.uint8)
    assert {name: bytes(chunk) for name, chunk in split_chunks(payload).items()} == {1: b"1234", 2: last}

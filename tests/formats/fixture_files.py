"""Access to the files in tests/stored."""

import lzma

from tests.support import REPOSITORY

STORED_DIRECTORY = REPOSITORY / "tests/stored"


def decompress_fixture(name, output_path):
    output_path.write_bytes(lzma.decompress((STORED_DIRECTORY / name).read_bytes()))
    return output_path

"""NumPy's own format."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from billetscan.scan_files.scan import ScanError, check_size
from billetscan.scan_files.stored import Stored


def read_npy(path: Path) -> Stored:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, TokenError) as error:
        raise ScanError(f"is not a whole .npy file: {error}") from error
    check_size(mapped.shape)
    return Stored(np.asarray(mapped))

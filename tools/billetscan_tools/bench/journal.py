"""A journal of made-up billets, up to this moment."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from billetscan.journal.entries import BilletRecord
from billetscan.journal.schema import FILE_NAME, connect
from billetscan.journal.store import Delivery, Entry, store
from billetscan.plc.messages import Details, Parcel
from billetscan.results import Flaw, Kind, Verdict

DAY_BILLETS = 10_000

_DEFECTIVE_EVERY = 4
_FLAWS = tuple(Flaw(n, "top", Kind.CRACK, 2000 * n, 2000 * n + 30, 25, 0.6, 1.5, True) for n in (1, 2, 3, 4))


def make_up_journal(state_dir: Path, billets: int) -> None:
    """Every fourth billet has four flaws."""
    with closing(connect(state_dir / FILE_NAME, writing=True)) as database:
        store(database, _entries(billets), max_bytes=2e9)


def _entries(billets: int) -> Iterator[Entry]:
    now_s = time.time()
    for number in range(1, billets + 1):
        flaws = () if number % _DEFECTIVE_EVERY else _FLAWS
        started_s = now_s - (billets - number) * 86_400 / DAY_BILLETS
        verdict = Verdict.DEFECTIVE if flaws else Verdict.GOOD
        judge = "default", "0" * 16, "0" * 16
        yield BilletRecord(
            1, number, started_s, f"H{number:07}", *judge, False, verdict, 1e4, 0.99, len(flaws)
        )
        if flaws:
            yield Delivery(1, Parcel(number, [msgspec.msgpack.encode(Details(number, flaws))]))

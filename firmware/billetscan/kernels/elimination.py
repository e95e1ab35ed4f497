"""One time step of a coupled HMM, exactly, without the joint transition matrix.

A chain's new state depends on three old ones, so old states can be summed (or maximised) out one at a time.
With the first chain's new state fixed (a *branch*), each *stage* trades the leading axis of a slab of joint
states, the old state of one chain, for a trailing axis, the new state of the next chain. The last stage
*closes* the branch: it removes both old states that remain. A single chain has one branch and one stage.

    old1 old2 old3 old4  ->  old2 old3 old4 new2  ->  old3 old4 new2 new3  ->  new2 new3 new4

`slabs[slab, joint state, lane]` is the working memory. `tables[table, old state, neighbours, new state,
lane]` holds the first stage's table for each branch, then the inner chains' and the last chain's.
"""

from typing import NamedTuple

from billetscan.arrays import Floats
from billetscan.kernels.exponential import log_add
from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import Lanes, fused_add, get, greater, put

# Semirings. Pass them as constants, and the choice is made while compiling.
MAX_OF_LOGS, SUM_OF_LOGS, SUM_OF_PRODUCTS = range(3)

_Three = tuple[Lanes, Lanes, Lanes]


class Stage(NamedTuple):
    table: int
    neighbourhoods: int  # joint states of the next two axes (fewer at the edge), which choose the factors
    run: int  # joint states of the axes after those, which share the factors
    first_output: int  # in the target slab
    output_stride: int  # from one neighbourhood to the next; 0 in the closing stage, which merges them


@subroutine
def branch_count(tables: Floats) -> int:
    return len(tables) - 2


@subroutine
def stage_count(chains: int) -> int:
    return max(chains - 1, 1)


@subroutine
def stage_of(tables: Floats, chains: int, branch: int, number: int) -> Stage:
    states = tables.shape[1]
    run = 1
    for _ in range(chains - 3):
        run *= states
    if number < chains - 2:
        return Stage(branch if number == 0 else len(tables) - 2, states * states, run, 0, run * states)
    if chains > 2:
        return Stage(len(tables) - 1, states, run * states, branch * run * states * states, 0)
    return Stage(branch, branch_count(tables), 1, branch * states, 0)


@subroutine
def _both(semiring: int, a: Lanes, b: Lanes) -> Lanes:
    return a * b if semiring == SUM_OF_PRODUCTS else a + b


@subroutine
def _either(semiring: int, a: Lanes, b: Lanes) -> Lanes:
    if semiring == MAX_OF_LOGS:
        return greater(a, b)
    return a + b if semiring == SUM_OF_PRODUCTS else log_add(a, b)


@subroutine
def _trade_any(semiring: int, tables: Floats, stage: Stage, slabs: Floats, source: int, target: int) -> None:
    table, neighbourhoods, run, first_output, output_stride = stage
    states = tables.shape[1]
    for neighbours in range(neighbourhoods):
        for other in range(run):
            for new in range(states):
                at = (target, first_output + neighbours * output_stride + other * states + new)
                result = get(slabs, at)
                for old in range(states):
                    value = get(slabs, (source, (old * neighbourhoods + neighbours) * run + other))
                    term = _both(semiring, value, get(tables, (table, old, neighbours, new)))
                    begins = old == 0 and (output_stride > 0 or neighbours == 0)
                    result = term if begins else _either(semiring, result, term)
                put(slabs, at, result)


@subroutine
def _column(tables: Floats, table: int, neighbours: int, new: int) -> _Three:
    return (
        get(tables, (table, 0, neighbours, new)),
        get(tables, (table, 1, neighbours, new)),
        get(tables, (table, 2, neighbours, new)),
    )


@subroutine
def _dot(semiring: int, a: _Three, b: _Three) -> Lanes:
    if semiring == MAX_OF_LOGS:
        # Some CPUs take maxima in their adders, and would leave the multipliers idle.
        return greater(greater(fused_add(a[0], b[0]), fused_add(a[1], b[1])), a[2] + b[2])
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subroutine
def _trade_three(
    semiring: int, tables: Floats, stage: Stage, slabs: Floats, source: int, target: int
) -> None:
    """`_trade_any` for the usual three states, with the nine factors held in registers."""
    table, neighbourhoods, run, first_output, output_stride = stage
    for neighbours in range(neighbourhoods):
        columns = (
            _column(tables, table, neighbours, 0),
            _column(tables, table, neighbours, 1),
            _column(tables, table, neighbours, 2),
        )
        merges = output_stride == 0 and neighbours > 0
        for other in range(run):
            values = (
                get(slabs, (source, neighbours * run + other)),
                get(slabs, (source, (neighbourhoods + neighbours) * run + other)),
                get(slabs, (source, (2 * neighbourhoods + neighbours) * run + other)),
            )
            for new in range(3):
                at = (target, first_output + neighbours * output_stride + other * 3 + new)
                result = _dot(semiring, values, columns[new])
                put(slabs, at, _either(semiring, result, get(slabs, at)) if merges else result)


@subroutine
def trade(semiring: int, tables: Floats, stage: Stage, slabs: Floats, source: int, target: int) -> None:
    if tables.shape[1] == 3 and semiring != SUM_OF_LOGS:
        _trade_three(semiring, tables, stage, slabs, source, target)
    else:
        _trade_any(semiring, tables, stage, slabs, source, target)


@subroutine
def advance(semiring: int, tables: Floats, chains: int, slabs: Floats, before: int, after: int) -> None:
    """Apply the transitions to one slab, giving another. The last two slabs are scratch."""
    closing = stage_count(chains) - 1
    for branch in range(branch_count(tables)):
        source = before
        for number in range(closing):
            target = len(slabs) - 1 - (number & 1)
            trade(semiring, tables, stage_of(tables, chains, branch, number), slabs, source, target)
            source = target
        trade(semiring, tables, stage_of(tables, chains, branch, closing), slabs, source, after)

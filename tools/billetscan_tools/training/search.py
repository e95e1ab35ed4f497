"""Learns a network's structure arc by arc: by hill climbing, or by floating search, which also takes back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from billetscan_tools.training.network import Cases, Structure, naive
from billetscan_tools.training.scoring import CrossValidation

Move = tuple[int, tuple[int, ...]]  # a node and its new parents

_LARGEST_TABLE = 20_000  # entries: more than the cases at hand could fill


@dataclass(frozen=True)
class Learned:
    structure: Structure
    errors: int  # in cross-validation
    evaluations: int
    arcs_taken_back: int


@dataclass(frozen=True)
class Family:
    """The structures that a search may reach."""

    starts_naive: bool  # with arcs from the class to all, which stay
    allows: Callable[[Structure, int, int], bool]  # a further arc from a parent to a child


def _in_blanket(structure: Structure, parent: int, child: int) -> bool:
    """Any other arc would leave the posterior as it is, so it needs no evaluation."""
    return 0 in (parent, child, *structure[child])


NAIVE = Family(True, lambda *_: False)
SELECTIVE_NAIVE = Family(False, lambda _, parent, child: parent == 0)
TREE_AUGMENTED = Family(True, lambda structure, _, child: structure[child] == (0,))
UNRESTRICTED = Family(False, _in_blanket)


def search(cases: Cases, family: Family, *, floating: bool) -> Learned:
    """Add the arc that mends the most errors, until none mends any.

    After each, a floating search removes arcs while that beats every structure so far of the smaller size.
    """
    attributes = cases.values.shape[1]
    start = naive(attributes) if family.starts_naive else ((),) * (attributes + 1)
    scores = CrossValidation(cases, start)
    best = {_arcs(start): (scores.errors, start)}  # by the number of arcs
    taken_back = 0

    def step(moves: Iterable[Move], errors_to_beat: int) -> bool:
        chosen = None
        for move in moves:
            if errors_to_beat and (errors := scores.errors_with(*move, errors_to_beat)) < errors_to_beat:
                chosen, errors_to_beat = move, errors
        if chosen:
            scores.adopt(*chosen)
            reached, arcs = (scores.errors, scores.structure), _arcs(scores.structure)
            best[arcs] = min(best.get(arcs, reached), reached)
        return chosen is not None

    while step(_additions(scores, family), scores.errors):
        while floating and (smaller := best.get(_arcs(scores.structure) - 1)):
            if not step(_removals(scores.structure, start), smaller[0]):
                break
            taken_back += 1
    errors, structure = best[min(best, key=lambda arcs: (best[arcs][0], arcs))]
    return Learned(_pruned(structure), errors, scores.evaluations, taken_back)


def _arcs(structure: Structure) -> int:
    return sum(map(len, structure))


def _additions(scores: CrossValidation, family: Family) -> Iterator[Move]:
    structure = scores.structure
    nodes = [node for node, levels in enumerate(scores.most_levels) if levels > 1]
    ancestors = {node: _ancestors(structure, node) for node in nodes}
    # The first of equals wins, and each parent of the class would multiply its table: so the class is last.
    for child in [*nodes[1:], 0]:
        for parent in nodes:
            is_possible = parent not in structure[child] and child not in ancestors[parent]
            if is_possible and family.allows(structure, parent, child):
                parents = tuple(sorted((*structure[child], parent)))
                if scores.table_size(child, parents) <= _LARGEST_TABLE:
                    yield child, parents


def _removals(structure: Structure, start: Structure) -> Iterator[Move]:
    for child, parents in enumerate(structure):
        for dropped in sorted(set(parents) - set(start[child])):
            yield child, tuple(parent for parent in parents if parent != dropped)


def _ancestors(structure: Structure, node: int) -> set[int]:
    """Itself included."""
    found, pending = {node}, [node]
    while pending:
        new = set(structure[pending.pop()]) - found
        found |= new
        pending += new
    return found


def _pruned(structure: Structure) -> Structure:
    """Without the arcs into a node that has since lost its arc from the class."""
    return tuple(parents if 0 in (node, *parents) else () for node, parents in enumerate(structure))

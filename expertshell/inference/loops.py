"""Which loops among rules have a meaning, and the wiring that makes them count their support once."""

from expertshell.errors import Span, listing
from expertshell.inference import operations as op
from expertshell.inference.compiler import Wiring
from expertshell.inference.effects import Effect
from expertshell.inference.graph import Graph
from expertshell.inference.sources.base import belief_source
from expertshell.syntax.faults import Faults

_POSITIVE = {
    op.READ,
    op.MINIMUM,
    op.MAXIMUM,
    op.DEFINE,
    op.CHOOSE,
    op.CERTAINTY_WEIGHT,
    op.TOTAL,
    op.CERTAINTY,
}


def resolve_loops(wiring: Wiring, faults: Faults) -> frozenset[int]:
    """Report the loops that have no meaning and rewire the others. Returns the rows of their effects."""
    effects = {effect.row: effect for effect in wiring.effects}
    places = _places(wiring)
    looped: set[int] = set()
    for loop in wiring.graph.loops():
        inside = [effects[row] for row in loop if row in effects]
        positive = all(wiring.graph.nodes[row].operation in _POSITIVE for row in loop)
        if positive and inside and all(map(_is_plain, inside)):
            looped.update(effect.row for effect in inside)
            _count_once(wiring.graph, set(loop))
            continue
        members = {effect.title: effect.origin.span for effect in inside}
        members |= dict(places[row] for row in loop if row in places)
        names = listing(dict.fromkeys(f"`{wiring.base.label(effect.fact)}`" for effect in inside))
        faults.add(
            "loop",
            next(iter(members.values())),
            None,
            f"a loop runs through {listing(members, most=20)}" + (f", concluding {names}" if names else ""),
            "a loop may hold no weight, and may not pass through `not`, `unless`, a number or a `when`",
        )
    return frozenset(looped)


def _is_plain(effect: Effect) -> bool:
    conclusion = effect.conclusion
    return bool(conclusion and not conclusion.weights.weighted and effect.factors in ((), (1.0,)))


def _places(wiring: Wiring) -> dict[int, tuple[str, Span]]:
    """The statements other than rules through which a loop can pass."""
    places: dict[int, tuple[str, Span]] = {}
    for key, variable in wiring.base.variables.items():
        if variable.declaration is None:
            continue
        source = belief_source(variable)
        title = f"`{'ask' if variable.question else source.keyword or source.link_name} {variable.name}`"
        rows = [wiring.value[fact] for fact in variable.facts]
        rows += [wiring.inapplicable[key]] if key in wiring.inapplicable else []
        places |= dict.fromkeys(rows, (title, variable.declaration.span))
    return places


def _count_once(graph: Graph, loop: set[int]) -> None:
    """Where a total would add support from within the loop, take the strongest support instead."""
    for row in sorted(loop):
        operation, operands, _ = graph.nodes[row]
        if operation is op.TOTAL:
            outside = [operand for operand in operands if operand not in loop]
            against = [operand for operand in outside if graph.nodes[operand].parameters[0] < 0]
            supporting = [operand for operand in outside if graph.nodes[operand].parameters[0] >= 0]
            support = graph.add(op.TOTAL, *supporting) if supporting else graph.constant(0.0)
            strongest = graph.add(op.MAXIMUM, support, *sorted(loop.intersection(operands)))
            graph.define(row, op.TOTAL, *against, strongest)

"""The main reasons for a belief, in many cases at once."""

import numpy as np
import polars as pl

from expertshell.inference.calculi import ROUNDING
from expertshell.inference.network import Network
from expertshell.kernels import Floats, Integers
from expertshell.rulebase.base import Fact
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression, Not

MAIN_REASONS = 3


class Grounds:
    """The effects on some facts. A reason is known by its place in `texts`, and 0 is none."""

    def __init__(self, network: Network, facts: tuple[Fact, ...]) -> None:
        texts: list[str | None] = [None]
        self._facts = []
        for fact in facts:
            effects = network.wiring.effects_on.get(fact, [])
            width = max((len(effect.clauses) for effect in effects), default=1)
            clauses = [(effect.clauses * width)[:width] for effect in effects]
            self._facts.append(
                (
                    np.array([effect.row for effect in effects], np.intp),
                    np.array([[clause.row for clause in own] for own in clauses], np.intp),
                    len(texts),
                    bool(effects) and effects[0].gives_number,
                )
            )
            texts += [
                f"{side}, {effect.title}"
                if clause.lookup
                else f"{side}, {effect.title}: {expression_text(tested)}"
                for effect, own in zip(effects, clauses, strict=True)
                for clause in own
                for tested in (clause.expression, _denial(clause.expression))
                for side in ("for", "against")
            ]
        self.texts = pl.Series(texts, dtype=pl.String)

    def strongest(self, values: Floats, chosen: Integers) -> Integers:
        """For each case, the weightiest reasons that bear on its chosen fact."""
        found = np.zeros((MAIN_REASONS, len(chosen)), np.int32)
        for place in np.unique(chosen[chosen >= 0]).tolist():
            rows, clauses, first, is_number = self._facts[place]
            cases = np.flatnonzero(chosen == place)
            weights = values[np.ix_(rows, cases)]
            weights = np.isfinite(weights) * 1.0 if is_number else weights
            sizes, columns = np.abs(weights), np.arange(len(cases))
            for rank in range(min(MAIN_REASONS, len(rows))):
                effect = sizes.argmax(axis=0)
                certainties = values[clauses[effect].T, cases]
                outcome = certainties.argmax(axis=0)
                clause = (effect * clauses.shape[1] + outcome) * 2 + (certainties[outcome, columns] < 0)
                reason = first + clause * 2 + (weights[effect, columns] < 0)
                found[rank, cases] = np.where(sizes[effect, columns] > ROUNDING, reason, 0)
                sizes[effect, columns] = 0
        return found

    def worded(self, reasons: Integers) -> pl.Series:
        parts = [self.texts.gather(rank) for rank in reasons]
        return pl.select(
            pl.concat_str(parts, separator="; ", ignore_nulls=True).replace("", None)
        ).to_series()


def _denial(expression: Expression) -> Expression:
    return expression.operand if isinstance(expression, Not) else Not(expression)

"""A weight or a name in words."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from expertshell.authoring.editing.mentions import Mention, Reading, Role, touches
from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.numbers import figure, short
from expertshell.inference import calculi
from expertshell.rulebase.base import RuleBase
from expertshell.syntax import lexer
from expertshell.syntax.printer import expression_text, rule_text
from expertshell.syntax.tree import (
    Calculus,
    Conclusion,
    Decision,
    DecisionTable,
    Hypotheses,
    Let,
    Prior,
    Question,
    Rule,
    Weights,
    Word,
)
from expertshell.syntax.weights import parse_weights
from expertshell.values.base import ValueType

MAX_RULES = 8


def describe(reading: Reading, path: Path, offset: int) -> tuple[int, int, str] | None:
    """The stretch at this place, and what there is to say about it."""
    base, statement = reading.base, reading.statement_at(path, offset)
    place: tuple[int, int] = (offset, offset)
    paragraphs: list[str] = []
    if mention := reading.mention_at(path, offset):
        place, paragraphs = (mention.word.start, mention.word.end), list(_symbol(reading, mention))
    elif isinstance(statement, Prior):
        place, paragraphs = statement.span[1:], list(_weighed(base, statement.about, statement.about.weights))
    elif isinstance(statement, Rule) and (found := _block_at(statement, offset)):
        block, conclusions = found
        try:
            weights = parse_weights(block.text)
        except ExpertShellError:
            return None
        place = block.start, block.end
        if "sensitivity" in block.text.lower() and weights.ls is not None and weights.ln is not None:
            paragraphs = [
                f"This sensitivity and specificity give LS {short(weights.ls)} and LN {short(weights.ln)}."
            ]
        paragraphs += [text for each in conclusions for text in _weighed(base, each, weights)]
    return (*place, "\n\n".join(paragraphs)) if paragraphs else None


def _block_at(rule: Rule, offset: int) -> tuple[Word, list[Conclusion]] | None:
    """The weights at this place, and the conclusions that they are for."""
    branch, shift = 0, rule.span.start
    for token in next(lexer.statements(rule.span.text)):
        branch += token.type == "_ELSE"
        if token.type == "WEIGHTS" and touches(token, offset - shift):
            conclusions = list(rule.branches[branch].conclusions)
            own = [each for each in conclusions if each.name.start < token.start + shift][-1:]
            return token._replace(start=token.start + shift, end=token.end + shift), own or conclusions
    return None


def _moves(before: float, after: float) -> str:
    if abs(after - before) < calculi.ROUNDING:
        return f"leaves {figure(before, 2)} as it is"
    places = next((each for each in range(2, 12) if figure(before, each) != figure(after, each)), 12)
    return f"moves {figure(before, places)} to {figure(after, places)}"


def _weighed(base: RuleBase, conclusion: Conclusion, weights: Weights) -> Iterator[str]:
    """`weights` are those of one block, so may be only some of the conclusion's."""
    variable = base.variables.get(conclusion.name.key)
    if variable is None or conclusion.formula is not None:
        return
    fact, denied = variable.fact(conclusion.value)
    if not variable.has(fact):
        return
    sign, prior = -1 if denied != conclusion.negated else 1, base.priors.get(fact)
    lines = []
    with np.errstate(all="ignore"):
        for name, weight in zip(("LS", "LN", "cf"), weights, strict=False):
            if weight is not None:
                lines.append(
                    f"{name} {short(weight)}: {_effect(base, conclusion, name, weight, sign, prior)}"
                )
    if weights.prior is not None and prior is not None:
        odds = f"1 to {short((1 - prior) / prior)}" if prior < 0.5 else f"{short(prior / (1 - prior))} to 1"
        lines.append(f"prior: its probability is {figure(prior, 2)} before any answer, or odds of {odds}")
    if weights.weighted:
        yield f"{base.label(fact)}, by this rule alone:"
    else:
        yield f"{base.label(fact)}:"
    yield "\n".join(f"- {line}" for line in lines)


def _effect(
    base: RuleBase, conclusion: Conclusion, name: str, weight: float, sign: int, prior: float | None
) -> str:
    bayes = base.calculus is Calculus.BAYES
    stands_for_cf = name == "LS" and conclusion.weights.cf is None
    if (name == "cf") == bayes and not stands_for_cf:
        return f"not used, since the calculus is {base.calculus}"
    when = f"a {'false' if name == 'LN' else 'true'} condition"
    if name != "cf":
        if prior is None:
            return (
                f"{when} {'multiplies' if sign > 0 else 'divides'} the odds by it, but there is no prior yet"
            )
        if bayes:
            shares = calculi.ratio_shares(prior, weight)
            log_ratio = calculi.odds_weight(1.0, *shares, *shares, sign)
            return f"{when} {_moves(prior, float(calculi.probability_of(log_ratio, prior)))}"
        weight = calculi.cf_from_ls(weight, prior)
        when = f"counts as cf {figure(weight, 2)}, so {when}"
    once = calculi.certainty_weight(1.0, sign * weight, base.threshold)
    first, second = (float(calculi.certainty_of(count * once)) for count in (1, 2))
    return f"{when} {_moves(0, first)}; a second such rule {_moves(first, second)}"


def _question(question: Question, value_type: ValueType) -> Iterator[str]:
    words = [question.kind.keyword, listing((each.text for each in question.choices), "or")]
    words += [f"{word} {limit}" for word, limit in zip(("from", "to"), question.limits, strict=True) if limit]
    words += [f"in {value_type.unit}"] if value_type.unit else []
    yield f"Asked: {question.text} ({' '.join(filter(None, words))})"
    if question.tracker:
        yield f"The state of {question.tracker.title}, {question.tracker.time}."
    if question.guard:
        otherwise = f", and otherwise {question.otherwise.text}" if question.otherwise else ""
        yield f"Only when {expression_text(question.guard)}{otherwise}."
    if question.help:
        yield question.help


def _symbol(reading: Reading, mention: Mention) -> Iterator[str]:
    base, symbol = reading.base, mention.symbol
    variable = base.variables.get(symbol[0])
    if variable is None or (symbol[1] and not variable.has(symbol)):
        return
    yield base.label(symbol) + (f", prior {short(base.priors[symbol])}" if symbol in base.priors else "")
    values = listing(variable.choices.values(), "or")
    match reading.definitions((variable.key, ""))[0].statement:
        case Question(name=name) as question if name.key == variable.key:
            yield from _question(question, variable.type)
        case Let(name=name, formula=formula) if name.key == variable.key:
            yield f"Computed as {expression_text(formula)}."
        case Hypotheses(name=name, rows=rows) if name.key == variable.key:
            yield f"One of {values}, by a table of {counted(len(rows), 'finding')}."
        case Decision(name=name) if name.key == variable.key:
            yield f"Decided as {values}, by the greatest expected utility."
        case _ if variable.question:
            yield f"Asked, since nothing concludes it: {variable.question.text}"
    concluding = [each.statement for each in reading.mentions[symbol] if each.role is Role.CONCLUDED]
    if tables := dict.fromkeys(
        f"table {each.name.text}" for each in concluding if isinstance(each, DecisionTable)
    ):
        yield f"Concluded by {listing(tables)}."
    if rules := list({each.span: each for each in concluding if isinstance(each, Rule)}.values()):
        yield f"Concluded by {counted(len(rules), 'rule')}:"
        yield "\n".join(f"- {rule.title}: {rule_text(rule)}" for rule in rules[:MAX_RULES])
        if rules[MAX_RULES:]:
            yield f"and {len(rules) - MAX_RULES:,} more"

"""Answers to try on a rule base: made to meet some aims, or spread over all that can be answered."""

import math
import re
import shlex
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress, product
from random import Random

from expertshell.authoring.checks.logic import Aim, Logic, Needs, narrow
from expertshell.consultation.alternatives import Alternatives
from expertshell.inference.calculi import Array
from expertshell.inference.network import Answers
from expertshell.inference.scales import UNKNOWN_BIT, YES_BIT, bits_of, lowest_bit
from expertshell.inference.steps import Mask
from expertshell.rulebase.base import Variable
from expertshell.values.base import Answer
from expertshell.values.choices import MAX_CHOICES_IN_SETS, NONE, AnyOf, Menu, Pick
from expertshell.values.quantities import Quantity

# Work is counted, not timed, so that every run gives the same warnings.
SAMPLED_CELLS = 1_500_000
SAMPLED_INPUTS = 30_000
FEWEST_CASES, MOST_CASES = 24, 4096
SEARCH_STEPS = 200_000
SHRINKING_CELLS = 6_000_000
# What a step and a given answer cost, in cells.
STEP_COST, ANSWER_COST = 3000, 300


class Trials:
    def __init__(self, logic: Logic) -> None:
        self.logic, self.network = logic, logic.network
        self.random = Random(0)
        self._steps = SEARCH_STEPS
        self._cells = SHRINKING_CELLS
        self._answers: dict[tuple[str, int], Answer] = {}

    def run(self, cases: list[Answers]) -> Array:
        return self.network.run(self.network.vary({}, cases))

    def accepted(self, cases: list[Answers]) -> list[Answers]:
        """Without those that a `refuse` would turn away."""
        if not cases or not self.network.base.refusals:
            return cases
        return list(compress(cases, ~self.network.is_refused(self.run(cases))))

    def meeting(self, aims: list[Aim], at_random: bool) -> Answers | None:
        """Answers that may well meet these aims. Each `or` takes its strongest way, or any."""
        logic, needs, seen, work = self.logic, Needs(), set(), deque(aims)
        if any((own := logic.needs_of(aim)) is None or narrow(needs, own) is not None for aim in aims):
            return None
        while work and self._steps > 0:
            if (aim := work.popleft()) in seen:
                continue
            seen.add(aim)
            every, parts, _ = logic.cause(aim)
            self._steps -= 1 + len(parts)
            if not every and len(parts) > 1:
                ways = [part for part in parts if part not in seen and self._fits(needs, part)] or parts
                parts = (self.random.choice(ways) if at_random else max(ways, key=logic.reach),)
            if any((own := logic.needs_of(part)) is None or narrow(needs, own) is not None for part in parts):
                return None
            work += parts
        return None if work else self._answering(needs)

    def _fits(self, needs: Needs, aim: Aim) -> bool:
        own = self.logic.needs_of(aim)
        return own is not None and all(needs.get(subject, mask) & mask for subject, mask in own.items())

    def _answering(self, needs: Needs) -> Answers:
        """What may stay unknown does."""
        bits: dict[str, int] = defaultdict(int)
        for subject, mask in needs.items():
            if (variable := self.logic.questions.get(subject)) and not mask & UNKNOWN_BIT:
                if isinstance(variable.type, AnyOf):
                    place = subject - self.network.wiring.inputs[variable.key][0]
                    bits[variable.key] |= (mask == YES_BIT) << place
                elif possible := self._possible(variable, mask):
                    bits[variable.key] = lowest_bit(possible)
        return {key: self._answer(self.logic.base.variables[key], bit) for key, bit in bits.items()}

    def _possible(self, variable: Variable, mask: int) -> int:
        """Without the ranges that only rules can give a number, and no answer."""
        if not isinstance(variable.type, Quantity):
            return mask
        scale = self.logic.scales.get(self.network.wiring.value[variable.key, ""])
        if scale is None or not variable.source.is_derived:
            return mask if scale else 0
        return sum(1 << bit for bit in bits_of(mask) if variable.type.allows(scale.number(bit)))

    @cached_property
    def _alternatives(self) -> Alternatives:
        return Alternatives(self.network)

    def _options(self, variable: Variable) -> list[int]:
        """Each sure answer as its bit, as a mask of `any of` choices, or as ~place among the typical ones."""
        subject = self.network.wiring.value[variable.facts[0]]
        if isinstance(variable.type, Quantity) and subject in self.logic.scales:
            more = range(
                self._alternatives.count(variable) if self._alternatives.is_computed_with(variable) else 0
            )
            return bits_of(self._possible(variable, self.logic.known[subject])) + [~place for place in more]
        if variable.source.is_distribution or not isinstance(variable.type, Menu):
            return [~place for place in range(self._alternatives.count(variable))]
        count = len(variable.choices) or 2
        if not isinstance(variable.type, AnyOf):
            return list(range(1, count + 1))
        if count <= MAX_CHOICES_IN_SETS + 1:
            return list(range(1 << count))
        return [
            0,
            *(1 << place for place in range(count)),
            *(self.random.getrandbits(count) for _ in range(16)),
        ]

    def answers(self, variable: Variable) -> list[Answer]:
        return [self._answer(variable, option) for option in self._options(variable)]

    def tries_all(self, variable: Variable) -> bool:
        """Whether any other sure answer acts as one of those."""
        return self._alternatives.are_all_tried(variable)

    def _answer(self, variable: Variable, option: int) -> Answer:
        if (variable.key, option) not in self._answers:
            value_type, choices = variable.type, list(variable.type.menu)
            if option < 0:
                (answer,) = self._alternatives.typical(variable, slice(~option, ~option + 1))
            elif isinstance(value_type, Quantity):
                scale = self.logic.scales[self.network.wiring.value[variable.key, ""]]
                answer = value_type.answer(scale.number(option))
            elif isinstance(value_type, AnyOf):
                picked = [choices[place] for place in bits_of(option) if choices[place] != NONE] or [NONE]
                answer = value_type.answer(map(Pick, picked))
            else:
                answer = value_type.samples()[option - 1]
            self._answers[variable.key, option] = answer
        return self._answers[variable.key, option]

    def spread(self, questions: list[Variable]) -> list[Answers]:
        """Every set of sure answers if there are few, and a sample if not."""
        inputs = sum(len(self.network.wiring.inputs[each.key]) for each in questions)
        room = min(MOST_CASES, SAMPLED_CELLS // len(self.logic.nodes), SAMPLED_INPUTS // max(1, inputs))
        room = max(room, FEWEST_CASES)
        options = [self._options(variable) for variable in questions]
        rows: Iterator[tuple[int, ...]] = product(*options)
        if math.prod(map(len, options)) > room:
            # Each question goes through all its answers before it repeats one. The first and the last case
            # take the same end of every menu, as a run of noes does.
            decks = [self.random.sample(each * -(-room // len(each)), room) for each in options]
            rows = zip(
                *([each[-1], each[0], *deck] for each, deck in zip(options, decks, strict=True)), strict=True
            )
        return [
            {each.key: self._answer(each, option) for each, option in zip(questions, row, strict=True)}
            for row in rows
        ]

    def shrunk(self, answers: Answers, shows: Callable[[list[Answers]], Mask]) -> Answers:
        """The answers without those that are not needed to show something, as far as the budget goes."""
        kept: list[str] = []
        rest = list(answers)
        while rest:
            cuts = sorted({min(len(rest), 1 << power) for power in range(len(rest).bit_length() + 1)})
            each_case = len(self.logic.nodes) + ANSWER_COST * len(answers)
            self._cells -= len(self.network.steps) * STEP_COST + len(cuts) * each_case
            if self._cells < 0:
                break
            cases: list[Answers] = [{key: answers[key] for key in kept + rest[cut:]} for cut in cuts]
            shown = shows(cases)
            if self.network.base.refusals:
                shown &= ~self.network.is_refused(self.run(cases))
            if dropped := max((cut for cut, still in zip(cuts, shown, strict=True) if still), default=0):
                del rest[:dropped]
            else:
                kept.append(rest.pop(0))
        return {key: answers[key] for key in kept + rest}

    def as_options(self, answers: Answers) -> str:
        """To paste after `run RULES`, at the prompt or in the system's shell."""
        base = self.logic.base
        words = ["--calculus", base.calculus] if base.recipe.options.calculus else []
        words += ["--today", str(base.today)] if base.today else []
        for key, variable in base.questions.items():
            if key in answers:
                text = f"{variable.name}={answers[key].text}"
                bare = re.fullmatch(r"[\w=.+-]+", text)
                words += [
                    "--set",
                    text if bare else shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"',
                ]
        return " ".join(words)

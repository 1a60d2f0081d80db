"""Generates test cases for a rule base: answers that meet given requirements, or a sample of all answers."""

import math
import re
import shlex
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress, product
from random import Random

from expertshell.authoring.checks.logic import Logic, Needs, Requirement, narrow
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
    """Makes, runs and shrinks cases, within fixed budgets of work. A case is a set of answers."""

    def __init__(self, logic: Logic) -> None:
        self.logic, self.network = logic, logic.network
        self.random = Random(0)
        self._steps = SEARCH_STEPS
        self._cells = SHRINKING_CELLS
        self._answers: dict[tuple[str, int], Answer] = {}

    def run(self, cases: list[Answers]) -> Array:
        """Evaluate the cases. The result has the rows of the network, and a column for each case."""
        return self.network.run(self.network.vary({}, cases))

    def accepted(self, cases: list[Answers]) -> list[Answers]:
        """The cases that no `refuse` statement rejects."""
        if not cases or not self.network.base.refusals:
            return cases
        return list(compress(cases, ~self.network.is_refused(self.run(cases))))

    def meeting(self, requirements: list[Requirement], at_random: bool) -> Answers | None:
        """Answers that are likely to meet all the requirements, or None if none were found.

        Of each `or`, it picks the alternative with the highest bound, or a random one if `at_random`. It does
        not backtrack, and the caller must run the answers to see whether they work.
        """
        logic, needs, seen, work = self.logic, Needs(), set(), deque(requirements)
        if not all(self._add_needs(needs, each) for each in requirements):
            return None
        while work and self._steps > 0:
            if (requirement := work.popleft()) in seen:
                continue
            seen.add(requirement)
            needs_all, parts, _ = logic.cause(requirement)
            self._steps -= 1 + len(parts)
            if not needs_all and len(parts) > 1:
                alternatives = [
                    part for part in parts if part not in seen and self._fits(needs, part)
                ] or parts
                parts = (
                    self.random.choice(alternatives) if at_random else max(alternatives, key=logic.reach),
                )
            if not all(self._add_needs(needs, part) for part in parts):
                return None
            work += parts
        return None if work else self._answering(needs)

    def _add_needs(self, needs: Needs, requirement: Requirement) -> bool:
        """Narrow `needs` in place by those of a requirement. Return whether they can still be met."""
        own = self.logic.needs_of(requirement)
        return own is not None and narrow(needs, own) is None

    def _fits(self, needs: Needs, requirement: Requirement) -> bool:
        """Whether a requirement can be met without contradicting these needs."""
        own = self.logic.needs_of(requirement)
        return own is not None and all(needs.get(subject, mask) & mask for subject, mask in own.items())

    def _answering(self, needs: Needs) -> Answers:
        """Answers that satisfy the needs. A question that may stay unknown is left unanswered."""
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
        """The ranges in `mask` that an answer can give a number. Rules may give it others."""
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
        """The sure answers to try for a question, each as an integer that `_answer` decodes.

        A negative code is `~index` into the typical answers. Any other is a mask of choices for an `any of`
        question, and otherwise the position of the answer's bit in a mask of needs.
        """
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
        """The sure answers to try for a question."""
        return [self._answer(variable, option) for option in self._options(variable)]

    def tries_all(self, variable: Variable) -> bool:
        """Whether `answers` is exhaustive: any other sure answer has the effect of one of them."""
        row = self.network.wiring.value[variable.facts[0]]
        if isinstance(variable.type, Quantity) and row in self.logic.scales and row not in self._computed:
            return True
        return self._alternatives.are_all_tried(variable)

    @cached_property
    def _computed(self) -> set[int]:
        return self.logic.computed_with(range(len(self.logic.nodes)))

    def _answer(self, variable: Variable, option: int) -> Answer:
        """The answer that a code from `_options` stands for."""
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
        """Every combination of sure answers to the questions, or a sample if there are too many."""
        inputs = sum(len(self.network.wiring.inputs[each.key]) for each in questions)
        room = min(MOST_CASES, SAMPLED_CELLS // len(self.logic.nodes), SAMPLED_INPUTS // max(1, inputs))
        room = max(room, FEWEST_CASES)
        options = [self._options(variable) for variable in questions]
        rows: Iterator[tuple[int, ...]] = product(*options)
        if math.prod(map(len, options)) > room:
            # Each question goes through all its answers before it repeats one. The first and the last case
            # take the same end of every menu, as a run of noes does.
            shuffled = [self.random.sample(each * math.ceil(room / len(each)), room) for each in options]
            rows = zip(
                *([each[-1], each[0], *order] for each, order in zip(options, shuffled, strict=True)),
                strict=True,
            )
        return [
            {each.key: self._answer(each, option) for each, option in zip(questions, row, strict=True)}
            for row in rows
        ]

    def shrunk(self, answers: Answers, shows: Callable[[list[Answers]], Mask]) -> Answers:
        """Drop as many answers as possible while `shows` still holds, as far as the budget allows.

        `shows` takes a list of cases, and says which of them still have the fault.
        """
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
        """The answers as options of `run`, such as `--set age=4`, quoted for the prompt or a shell."""
        base = self.logic.base
        words = ["--calculus", base.calculus] if base.load_request.options.calculus else []
        words += ["--today", str(base.today)] if base.today else []
        for key, variable in base.questions.items():
            if key in answers:
                text = f"{variable.name}={answers[key].text}"
                words += ["--set", _quoted(text)]
        return " ".join(words)


def _quoted(text: str) -> str:
    """The text as one word of a command line, in double quotes unless a shell would expand it there."""
    if re.fullmatch(r"[\w=.+-]+", text):
        return text
    if re.search(r'["$`\\!]', text):
        return shlex.quote(text)
    return f'"{text}"'

"""Random rule bases that use every construct, and load under both calculi."""

from typing import NamedTuple

from hypothesis import strategies as st

VALUES = ["a", "b", "c"]


class RandomRules(NamedTuple):
    declarations: list[str]
    rules: list[str]

    def __str__(self):
        return "\n".join(self.declarations + self.rules)

    __repr__ = __str__


class _Writer:
    """Each name reads only the names before it, or itself."""

    def __init__(self, random, numbers):
        self.random = random
        self.with_numbers = numbers
        self.facts, self.hypotheses, self.numbers, self.names = [], [], [], []
        self.declarations, self.rules = [], []

    def chance(self, share):
        return self.random.random() < share

    def formula(self):
        pick = self.random.choice
        left, right = pick(self.numbers), pick([*self.numbers, "2", "0.5"])
        return pick(
            [left, left, f"{left} {pick('+-*/')} {right}", f"max({left}, {right})", f"sqrt({left} - 2)"]
        )

    def test(self, weighted):
        pick, roll = self.random.choice, self.random.random()
        if roll < 0.1:
            return f"{pick(self.names)} is {pick(['known', 'unknown'])}"
        if roll < 0.25 and self.numbers:
            return f"{self.formula()} {pick(['<', '<=', '=', '!=', '>=', '>'])} {pick('1235')}"
        if roll < 0.5 and self.hypotheses:
            hypothesis = pick(self.hypotheses)
            return (
                hypothesis
                if weighted and self.chance(0.7)
                else f"belief({hypothesis}) > {pick(['0.31', '0.52'])}"
            )
        return pick(self.facts)

    def condition(self, weighted, depth=2):
        if depth == 0 or self.chance(0.4):
            return "not " * self.chance(0.25) + self.test(weighted)
        word = self.random.choice(["and", "and", "or", "unless"])
        parts = [self.condition(weighted, depth - 1) for _ in range(self.random.randint(2, 3))]
        return "not " * self.chance(0.1) + "(" + f" {word} ".join(parts) + ")"

    def weights(self):
        pick = self.random.choice
        ls, ln = pick([0, 0.3, 1, 2, 2, 7, 7, 7, "inf"]), pick([0, 0.2, 0.2, 0.6, 0.6, 1, 1, 1, 3])
        return (
            f"{{LS {ls}, LN {ln}"
            + f", cf {pick([-1, -0.7, -0.3, 0.3, 0.5, 0.8, 0.9, 1])}" * self.chance(0.8)
            + "}"
        )

    def ask(self, name, kind):
        answers = {"yes/no": ["yes", "no 0.6"], "number": ["1", "4"]}.get(kind, ["a", "b 0.7"])
        text = f'ask {name} "?" {kind}' + " a, b, c" * kind.endswith("of")
        text += f"\n when {self.condition(False, 1)}" if self.facts and self.chance(0.25) else ""
        self.declarations.append(text + f"\n default {self.random.choice(answers)}" * self.chance(0.2))

    def question(self, name):
        kinds = ["yes/no", "yes/no", "one of", "any of"] + ["number"] * bool(self.facts and self.with_numbers)
        self.ask(name, kind := self.random.choice(kinds))
        if kind == "number":
            self.numbers.append(name)
        else:
            self.facts += [name] if kind == "yes/no" else [f"{name} is {value}" for value in VALUES]

    def conclusion(self, name):
        weighted, valued = self.chance(0.6), self.chance(0.4)
        facts = [f"{name} is {value}" for value in VALUES] if valued else [name]

        def draw(fact):
            return "not " * self.chance(0.15) + fact + (f" {self.weights()}" if weighted else "")

        for fact in facts + self.random.choices(facts, k=self.random.randint(0, 3)):
            rule = f"if {self.condition(weighted)} then {draw(fact)}"
            if self.chance(0.1):
                rule += f" and {draw(self.random.choice(facts))}"
            if self.chance(0.15):
                rule += f" else if {self.condition(weighted, 1)} then {draw(self.random.choice(facts))}"
            if self.chance(0.15):
                rule += f" else {draw(self.random.choice(facts))}"
            self.rules.append(rule + "  # allow: counted-twice")
        if self.chance(0.2):
            self.rules.append(f"if {name} is unknown then {draw(facts[-1])}")
        if self.chance(0.2):
            self.ask(name, "one of" if valued else "yes/no")
        if weighted:
            self.declarations += [
                f"prior {fact} = {self.random.choice([0.05, 0.3, 0.5, 0.8])}" for fact in facts
            ]
        (self.hypotheses if weighted else self.facts).extend(facts)

    def number(self, name):
        if self.chance(0.5):
            self.declarations.append(f"let {name} = {self.formula()}")
        else:
            self.rules += [
                f"if {self.condition(False, 1)} then {name} = {self.formula()} + 0" for _ in range(2)
            ]
        self.numbers.append(name)

    def table(self, name):
        rows = dict.fromkeys(self.random.choices(self.facts, k=3))
        lines = [f"hypotheses {name}", "| | a | b | c |", "| prior | 0.5 | 0.3 | 0.2 |"]
        lines += [
            f"| {row} | " + " | ".join(self.random.choices(["0", "0.1", "0.2", "0.2", "0.3", "0.3"], k=3))
            for row in rows
        ]
        self.declarations.append("\n".join(lines))
        self.hypotheses += [f"{name} is {value}" for value in VALUES]

    def decision(self, name):
        cost = self.random.choice([*self.numbers, "-3", "-7"])
        header = f"| | {self.random.choice(self.hypotheses)} | otherwise |"
        self.declarations.append(f"decide {name}\n{header}\n| act | -1.1 | -1 |\n| wait | {cost} | 0 |")


def random_rules(random, questions=5, numbers=True):
    writer = _Writer(random, numbers)
    for number in range(random.randint(2, questions)):
        writer.question(f"q{number}")
        writer.names.append(f"q{number}")
    for number in range(random.randint(1, 5)):
        roll = random.random()
        write = (
            writer.table
            if roll < 0.15
            else writer.number
            if roll < 0.3 and writer.numbers
            else writer.conclusion
        )
        write(f"c{number}")
        writer.names.append(f"c{number}")
    if writer.hypotheses and random.random() < 0.25:
        writer.decision("choice")
    return RandomRules(writer.declarations, writer.rules)


def random_answer(random, variable):
    if random.random() < 0.15:
        return "unknown"
    if variable.type.is_scalar:
        return random.choice(["0", "1", "2", "3", "6"])
    if variable.type.keyword == "yes/no":
        return random.choice(["yes", "no", "yes", "no", "yes 0.6", "no 0.8", "yes 0.2"])
    first, second = random.sample(list(variable.choices), 2)
    several = [f"{first}, {second}", "none"] if variable.type.keyword == "any of" else [first]
    return random.choice([first, first, f"{first} 0.8", f"{first} 0.6, {second} 0.3", *several])


def random_answers(random, base):
    """An answer to every question that no rule concludes."""
    return {
        key: random_answer(random, each) for key, each in base.questions.items() if not each.source.is_derived
    }


randoms = st.randoms(use_true_random=True)
calculi = st.sampled_from(["bayes", "certainty"])

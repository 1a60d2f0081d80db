"""Rules beside CLIPS: start-up, loading, one case, and the wait after an answer."""

import io
import os
import pty
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import clips

import expertshell
from expertshell.consultation.session import Consultation
from expertshell.inference.network import load
from expertshell.rulebase.base import LoadRequest
from expertshell.shell.commands import declare_all
from expertshell.shell.output import Screen
from expertshell.shell.repl import Repl
from expertshell.shell.state import Shell
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Strategy
from tests.benchmarks.harness import Row, peak_megabytes, race, timed

LAYERS = 4

COMBINING_RULE = """
(defrule combine (declare (salience 100))
  ?first <- (belief (name ?name) (cf ?a) (id ?i))
  ?second <- (belief (name ?name) (cf ?b) (id ?j&:(> ?j ?i)))
  =>
  (retract ?second)
  (modify ?first (cf (if (and (> ?a 0) (> ?b 0)) then (- (+ ?a ?b) (* ?a ?b))
                      else (if (and (< ?a 0) (< ?b 0)) then (+ ?a ?b (* ?a ?b))
                            else (/ (+ ?a ?b) (- 1 (min (abs ?a) (abs ?b)))))))))
"""


class Workload:
    """Certainty rules in four layers. Each reads three names of the layer below."""

    def __init__(self, size, folder, rules_a_conclusion=5):
        self.random = random.Random(size)
        width = size // LAYERS // rules_a_conclusion
        self.questions = [f"q{number}" for number in range(2 * width)]
        rules, below = [], self.questions
        for layer in range(LAYERS):
            names = [f"c{layer}x{number}" for number in range(width)]
            for name in names * rules_a_conclusion:
                cf = round(self.random.uniform(0.4, 0.95) * self.random.choice([1] * 9 + [-1]), 2)
                rules.append((layer, self.random.sample(below, 3), name, cf))
            below = names
        self.goals = below
        self.ours, self.theirs = folder / f"{size}-{width}.rules", folder / f"{size}-{width}.clp"
        lines = [f'ask {name} "{name}?" one of present, absent' for name in self.questions]
        lines.append(f"goal {', '.join(self.goals)}")
        for number, (_, premises, name, cf) in enumerate(rules):
            tests = "\n  and ".join(f"{premise} is present" for premise in premises)
            lines.append(f"rule {number}\n  if {tests}\n  then {name} is present {{cf {cf}}}")
        self.ours.write_text("\n".join(lines))
        lines = ["(deftemplate belief (slot name) (slot cf) (slot id))", COMBINING_RULE]
        for number, (layer, premises, name, cf) in enumerate(rules):
            tests = " ".join(
                f"(belief (name {each}) (cf ?c{i}&:(> ?c{i} 0.2)))" for i, each in enumerate(premises)
            )
            drawn = f"(assert (belief (name {name}) (cf (* {cf} (min ?c0 ?c1 ?c2))) (id {number})))"
            lines.append(f"(defrule r{number} (declare (salience {-layer})) {tests} => {drawn})")
        self.theirs.write_text("\n".join(lines))

    def case(self):
        sure = {name: round(self.random.uniform(0.5, 1), 2) for name in self.questions}
        return {name: each if self.random.random() < 0.85 else -each for name, each in sure.items()}

    def load_ours(self, strategy=None):
        return load(LoadRequest(self.ours, options=Options(questions=strategy)))

    def load_theirs(self):
        environment = clips.Environment()
        environment.load(str(self.theirs))
        return environment


def as_text(certainty):
    return f"{'present' if certainty > 0 else 'absent'} {abs(certainty)}"


def run_clips(environment, case):
    environment.reset()
    template = environment.find_template("belief")
    for name, certainty in case.items():
        template.assert_fact(name=clips.Symbol(name), cf=certainty, id=0)
    environment.run()
    return {fact["name"]: fact["cf"] for fact in template.facts()}


def one_case(workload, size):
    """From a dict of texts to a dict of beliefs. A loaded rule base remembers what each text meant."""
    rules, environment = expertshell.load(workload.ours), workload.load_theirs()
    cases = [workload.case() for _ in range(100_000 // size)]
    given = [{name: as_text(each) for name, each in case.items()} for case in cases]
    first = timed(lambda: rules.evaluate(given[0]).beliefs)
    for case, answers in zip(cases, given, strict=True):
        expected, beliefs = run_clips(environment, case), rules.evaluate(answers).beliefs
        assert any(beliefs[f"{goal} is present"] for goal in workload.goals)
        assert all(
            abs(belief - expected.get(label.split()[0], 0)) < 1e-9 for label, belief in beliefs.items()
        )
    ours, theirs = race(
        lambda: [rules.evaluate(answers).beliefs for answers in given],
        lambda: [run_clips(environment, case) for case in cases],
    )
    yield Row(f"One case, {size:,} rules", ours / len(cases), 50, "CLIPS", theirs / len(cases))
    yield Row("The first case, whose answers are all new", first, None, "CLIPS", theirs / len(cases))


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Typist:
    """Answers up to 100 questions, and times the REPL from each answer to the next prompt."""

    def __init__(self, case):
        self.case, self.waits, self.since = case, [], None

    def read(self, prompt):
        if self.since:
            self.waits.append(time.perf_counter() - self.since)
        if (name := prompt.removesuffix("> ")) not in self.case or len(self.waits) >= 100:
            self.since = None
            raise EOFError
        self.since = time.perf_counter()
        return as_text(self.case[name])


def waits(workload, strategy):
    shell = Shell(Screen(Terminal()), Screen(Terminal()))
    shell.current, shell.asking = Consultation(workload.load_ours(strategy)), True
    typist = Typist(workload.case())
    Repl(shell, is_script=False, keyboard=typist).run()
    return statistics.quantiles(typist.waits, n=20)[-1]


def until_first_prompt():
    """In a pseudo-terminal, until the prompt for the first answer is on the screen."""
    master, slave = pty.openpty()
    command = [sys.executable, "-m", "expertshell", "consult", "weather"]
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdin=slave, stdout=slave, stderr=slave, env=os.environ | {"TERM": "xterm"}
    ) as process:
        screen = b""
        while b"today>" not in screen:
            screen += os.read(master, 4096)
        elapsed = time.perf_counter() - start
        process.kill()
    os.close(master)
    os.close(slave)
    return elapsed


def rows():
    declare_all()
    bare = [sys.executable, "-c", "import numpy, lark, prompt_toolkit"]
    starts = [(until_first_prompt(), timed(lambda: subprocess.run(bare, check=True))) for _ in range(10)]
    ours, theirs = map(min, zip(*starts, strict=True))
    yield Row("Start to first question", ours, 0.5, "importing numpy, lark, prompt_toolkit", theirs)
    with tempfile.TemporaryDirectory() as name:
        small, large = Workload(1_000, Path(name)), Workload(10_000, Path(name))
        # CLIPS loads the more slowly the more names there are.
        for workload, names in ((large, "3,000"), (Workload(10_000, Path(name), 1), "15,000")):
            ours, theirs = race(workload.load_ours, workload.load_theirs, rounds=3)
            yield Row(f"Load 10,000 rules on {names} names", ours, 1)
            yield Row("The same beside CLIPS", ours, None, "CLIPS", theirs)
        yield Row("Memory to consult 10,000 rules", peak_megabytes("consult", large.ours), 200, unit="MB")
        yield from one_case(small, 1_000)
        yield from one_case(large, 10_000)
        yield Row("Answer to next question, 1,000 rules", waits(small, Strategy.NEEDED), 0.016)
        yield Row("Answer to next question, 10,000 rules", waits(large, Strategy.NEEDED), 0.1)
        yield Row("The same under `best`, 1,000 rules", waits(small, Strategy.BEST), 0.1)
        chain = Path(name, "chain.rules")
        chain.write_text(
            "\n".join(f"if c{number} then c{number + 1} {{cf 0.9999}}" for number in range(5000))
        )
        command = [sys.executable, "-m", "expertshell", "run", chain, "--set", "c0=yes"]
        yield Row(
            "`run` on a chain 5,000 rules deep",
            timed(lambda: subprocess.run(command, check=True, capture_output=True)),
            None,
        )

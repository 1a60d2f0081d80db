"""Filtering at the prompt, one observation at a time."""

from expertshell.shell.output import Line, line
from expertshell.toolkits.hmm import inference
from expertshell.toolkits.hmm.files import NamedHmm
from expertshell.toolkits.hmm.observations import observed
from expertshell.toolkits.hmm.parameters import ImpossibleError
from expertshell.toolkits.results import distribution_lines, number
from expertshell.toolkits.steps import one_sequence, steps_in


class Live:
    def __init__(self, name: str, model: NamedHmm) -> None:
        self.name, self.model = name, model
        self.symbols = model.layout.vocabulary
        self._steps: list[str] = []

    def greeting(self) -> list[Line]:
        wanted = f"Type each observation: {self.model.layout.wanted}."
        return [line(wanted), line(("`?` is a gap, `undo` takes one back, and `done` ends.", "dim"))]

    def observe(self, text: str) -> list[Line]:
        """A line that is refused changes nothing."""
        return self._shown([*self._steps, *steps_in(text, self.model.layout)])

    def undo(self) -> list[Line]:
        if len(self._steps) > 1:
            return self._shown(self._steps[:-1])
        self._steps = []
        return [line("There are no observations now.")]

    def _shown(self, steps: list[str]) -> list[Line]:
        names, model, layout = self.model
        record = observed(one_sequence(steps, layout), layout)
        try:
            totals, beliefs = inference.filtered(model, record.seen)
        except ImpossibleError as error:
            raise record.explained(error) from None
        self._steps = steps
        heading = line((f"Step {len(steps):,}", "bold"), (f"  log likelihood {number(totals[0])}", "dim"))
        return [heading, *distribution_lines(names, beliefs[-1], scale=1)]

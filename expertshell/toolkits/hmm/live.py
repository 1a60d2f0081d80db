"""Filtering at the prompt, one observation at a time."""

from expertshell.shell.output import Line, line
from expertshell.toolkits.hmm.named import HmmModel
from expertshell.toolkits.results import distribution_lines, number
from expertshell.toolkits.steps import steps_in


class Live:
    def __init__(self, name: str, model: HmmModel) -> None:
        self.name, self.model = name, model
        self.symbols = model.layout.vocabulary
        self._steps: list[str] = []

    def greeting(self) -> list[Line]:
        wanted = f"Type each observation: {self.model.layout.step_description}."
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
        result = self.model.filter(steps)
        self._steps = steps
        likelihood = f"  log likelihood {number(result.log_likelihood)}"
        heading = line((f"Step {len(steps):,}", "bold"), (likelihood, "dim"))
        return [heading, *distribution_lines(self.model.names, result.array[-1], scale=1)]

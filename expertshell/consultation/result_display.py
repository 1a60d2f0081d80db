"""What the result of a consultation shows: bars for the beliefs, utilities, conclusions and advice."""

from expertshell.consultation import outcome
from expertshell.consultation.open_points import OpenPoints
from expertshell.files.display import BarChart, Element, TextLine, TextTable, omitted, text_line
from expertshell.files.numbers import figure
from expertshell.inference.evaluation import Evaluation

MAX_SHOWN = 8


def result_elements(evaluation: Evaluation) -> list[Element]:
    numbers = _belief_elements(evaluation)
    for decision, utilities in evaluation.utilities.items():
        if evaluation.beliefs:
            numbers.append(text_line())
        best_first = sorted(utilities.items(), key=lambda item: -(item[1] or 0))
        rows = [(action, outcome.value_text(utility)) for action, utility in best_first]
        numbers.append(TextTable(rows, (decision, "expected utility")))
    if numbers:
        numbers.append(text_line())
    return [*numbers, *_sentences(evaluation)]


def _belief_elements(evaluation: Evaluation) -> list[Element]:
    facts, rows = outcome.contenders(evaluation), []
    for fact in facts[:MAX_SHOWN]:
        belief = evaluation.belief(fact)
        rows.append((evaluation.network.base.label(fact), belief or 0, figure(belief, 2)))
    return [BarChart(rows), *omitted(len(facts) - MAX_SHOWN, "`beliefs` lists all")] if rows else []


def _sentences(evaluation: Evaluation) -> list[TextLine]:
    conflicts, conclusions = outcome.conflict_texts(evaluation), outcome.conclusions(evaluation)
    lines = [TextLine([text], [("Conflict: ", "bold red")]) for text in conflicts[:MAX_SHOWN]]
    lines += omitted(len(conflicts) - MAX_SHOWN)
    for conclusion in conclusions[:MAX_SHOWN]:
        lines.append(TextLine([(conclusion.subject, "bold"), conclusion.ending], hang="  "))
        lines += [text_line((text, "green"), indent=2) for text in conclusion.advice]
    if not evaluation.network.base.goals:
        lines.append(text_line("There are no rules, so there is nothing to conclude."))
    lines += omitted(len(conclusions) - MAX_SHOWN)
    return lines + [text_line((note, "yellow")) for note in OpenPoints(evaluation).notes]

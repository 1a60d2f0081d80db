"""The sources of belief. A new one is a file in this folder, and an entry in `SOURCES.others`."""

from expertshell.inference.sources.answers import AskedValues
from expertshell.inference.sources.decisions import Decisions
from expertshell.inference.sources.formulas import LetFormulas
from expertshell.inference.sources.hypotheses import HypothesesTables
from expertshell.inference.sources.markov import MarkovModels
from expertshell.inference.sources.rules import IfThenRules
from expertshell.rulebase.source import Sources

SOURCES = Sources(
    AskedValues(), IfThenRules(), [LetFormulas(), HypothesesTables(), Decisions(), MarkovModels()]
)

"""The Pygments lexer for rule files."""

import re

from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String, Text

from expertshell.files.numbers import UNSIGNED
from expertshell.syntax.lexer import CLAUSES, NAME, OPENERS, RESERVED, WEAK_OPENERS, WORD_END
from expertshell.syntax.table_model import Policy
from expertshell.syntax.table_tokens import HEAD
from expertshell.values.words import STRING


class RulesLexer(RegexLexer):
    name = "expertshell rules"
    aliases = ["expertshell"]  # noqa: RUF012
    filenames = ["*.rules"]  # noqa: RUF012
    flags = re.MULTILINE | re.IGNORECASE
    tokens = {  # noqa: RUF012
        "root": [
            (r"#.*", Comment),
            (rf"^[ \t]*(?={HEAD.pattern})table", Keyword.Declaration),
            (rf"^[ \t]*rows:?[ \t]+(?:{'|'.join(Policy)})(?=[ \t]*(?:#|$))", Keyword.Type),
            (r"\[(?=[^\]|\n]*\.\.)", Operator),  # an interval in a cell, and no weights
            (rf'(?:^[ \t]*|(?<=") +)(?:{"|".join(CLAUSES)}){WORD_END}', Keyword.Type),
            (rf"^[ \t]*(?:{'|'.join([*OPENERS, *WEAK_OPENERS])}){WORD_END}", Keyword.Declaration),
            (rf"(?:{'|'.join(RESERVED)}){WORD_END}", Keyword),
            (STRING, String),
            (r"[{\[][^}\]\n]*[}\]]?", Name.Attribute),
            (rf"{UNSIGNED}{WORD_END}", Number),
            (NAME, Name),
            (r"[-+*/^<>=!|∧∨¬]", Operator),
            (r"(?s:.)", Text),
        ]
    }

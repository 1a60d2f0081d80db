"""A dialog file's text with today's values in place of the expected ones that differ."""

from collections import Counter
from collections.abc import Iterable

from expertshell.consultation.dialogs import Dialog
from expertshell.consultation.expectations import Difference
from expertshell.files.documents import scalar
from expertshell.files.numbers import is_number


def updated(dialog: Dialog, differences: Iterable[Difference]) -> tuple[str, list[Difference]]:
    """Return the text with the expected values replaced, and the differences that this fixed."""
    expected = [each.expect for each in dialog.steps or ()] + [case.expect for case in dialog.cases]
    uses = Counter(wanted.span.start for pairs in expected for _, wanted in pairs)
    text, parts, position, mended = dialog.source.text, [], 0, []
    for each in sorted(differences, key=lambda each: each.diagnostic.span.start):
        # What an alias shares may be right in its other places.
        if (
            each.wanted is None
            or uses[each.wanted.span.start] > 1
            or each.wanted.span.text[:1] in tuple("&!|>")
        ):
            continue
        span, new = each.wanted.span, each.actual
        if new is None:
            new = "null"
        elif not is_number(new):
            new = scalar(new)
        elif (quote := span.text[:1]) in ("'", '"'):
            new = quote + new + quote
        if not span.text:
            # An empty value's place is right after its colon, or at the comma that follows.
            if not text[max(0, span.start - 80) : span.start].rstrip(" ").endswith(":"):
                continue
            if text[span.start - 1] == ":":
                new = " " + new
        parts += [text[position : span.start], new]
        position = span.end
        mended.append(each)
    return "".join(parts) + text[position:], mended

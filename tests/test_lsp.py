"""The real server under pytest-lsp, and what it rests on. In a text, `‸` marks the cursor."""

import asyncio
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import pytest_lsp
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.workspace import PositionCodec
from pygments.lexers import get_lexer_for_filename
from pygments.token import Keyword, Name
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

from expertshell.authoring.editing.completion import completions
from expertshell.authoring.editing.descriptions import describe
from expertshell.authoring.editing.mentions import Reading
from expertshell.authoring.editing.projects import projects_of
from expertshell.authoring.editing.renaming import rename
from expertshell.errors import ExpertShellError
from expertshell.files.examples import FOLDER
from expertshell.inference.evaluation import evaluate
from expertshell.lsp.buffers import Buffer
from expertshell.rulebase.answers import parse_answer
from expertshell.values.words import key_of
from tests.generators import calculi, random_answers, random_rules, randoms
from tests.helpers import beliefs, compiled, shell

COMMAND = [sys.executable, "-m", "expertshell", "lsp", "--stdio"]
BREAK = re.compile(r"\r\n|\r|\n")
live = pytest.mark.asyncio(loop_scope="module")

QUESTIONS = """\
ask "🌧 dziś" "Czy dziś pada?" yes/no
ask wilgotność powietrza "Jaka jest 💧 wilgotność?" one of niska, bardzo wysoka, "not sure yet"
  default probably bardzo wysoka
"""
RULES = """\
prior jutro is słońce = 0.5
rule pierwsza
  if "🌧 dziś" and wilgotność powietrza is bardzo wysoka then jutro is słońce {LS 2.5, LN 0.6}
if wilgotność powietrza is niska or wilgotność powietrza is "not sure yet" then jutro is słońce {LS 9}
"""


def units(text):
    return len(text.encode("utf-16-le")) // 2


def index(text, position):
    """The protocol's own definition of a position."""
    start = [0, *(match.end() for match in BREAK.finditer(text))][position.line]
    return start + len(text[start:].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le"))


def covered(text, place):
    return text[index(text, place.start) : index(text, place.end)]


def applied(text, edits):
    for edit in sorted(edits, key=lambda edit: -index(text, edit.range.start)):
        text = text[: index(text, edit.range.start)] + edit.new_text + text[index(text, edit.range.end) :]
    return text


class Tally(dict):
    """A client's diagnostics, with how often each file's were published."""

    def __init__(self):
        self.counts = Counter()

    def __setitem__(self, uri, diagnostics):
        self.counts[uri] += 1
        super().__setitem__(uri, diagnostics)


class Editor:
    def __init__(self, client, folder):
        self.client, self.folder, self.texts, self.version = client, folder, {}, 0

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def text(self, uri):
        names = {path.as_uri(): path for path in self.folder.rglob("*.rules")}
        return self.texts[uri] if uri in self.texts else names[uri].read_bytes().decode("utf-8-sig")

    def save(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(text.encode())

    def type(self, name, marked):
        """Open or change a file, and return the cursor."""
        uri, text = self.uri(name), marked.replace("‸", "")
        self.version += 1
        if uri in self.texts:
            document = types.VersionedTextDocumentIdentifier(self.version, uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(uri, "expertshell", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text
        lines = BREAK.split(marked.partition("‸")[0])
        position = types.Position(len(lines) - 1, units(lines[-1]))
        return {"text_document": types.TextDocumentIdentifier(uri), "position": position}

    def close(self, uri):
        del self.texts[uri]
        self.client.text_document_did_close(
            types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        )

    async def sees(self, name, expected):
        """Wait until a file's diagnostics are these codes at these words."""
        uri, found = self.uri(name), None
        for _ in range(2000):
            await asyncio.sleep(0.005)
            if (published := self.client.diagnostics.get(uri)) is not None and len(published) == len(
                expected
            ):
                found = [(each.code, covered(self.text(uri), each.range)) for each in published]
                if found == expected:
                    return published
        raise AssertionError((found, self.client.diagnostics))

    def words(self, places):
        return [
            (each.uri.rpartition("/")[2], each.range.start.line, covered(self.text(each.uri), each.range))
            for each in places
        ]

    async def rename(self, cursor, name):
        edit = await self.client.text_document_rename_async(types.RenameParams(**cursor, new_name=name))
        return {uri: applied(self.text(uri), edits) for uri, edits in edit.changes.items()}


@pytest_lsp.fixture(config=ClientServerConfig(COMMAND), scope="module")
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(client_capabilities("visual-studio-code")))
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def editor(client, tmp_path):
    folder = tmp_path / "moje reguły #1 100%"
    folder.mkdir()
    client.diagnostics, editor = Tally(), Editor(client, folder)
    yield editor
    for uri in list(editor.texts):
        editor.close(uri)
    assert not client.messages


@live
@pytest.mark.parametrize("name", ["żółć.rules", "untitled:Untitled-1"])
@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("# a\f# b\u2028\n", "\r")])
async def test_diagnostics_follow_edits(editor, name, start, ending):
    good = start + (QUESTIONS + RULES).replace("\n", ending)
    editor.type(
        name, good.replace("and wilgotność powietrza", "and wilgotnosc powietrza") + 'if "🌧 dziś" and'
    )
    unknown, _ = await editor.sees(name, [("unknown-name", "wilgotnosc powietrza"), ("syntax", "and")])
    assert unknown.severity == types.DiagnosticSeverity.Error
    assert unknown.message.endswith("help: did you mean `wilgotność powietrza`?")
    editor.type(name, good + 'ask zbędne "?"')
    (unused,) = await editor.sees(name, [("unused-question", "zbędne")])
    assert unused.severity == types.DiagnosticSeverity.Warning
    editor.type(name, good)
    await editor.sees(name, [])


@live
async def test_diagnostics_cross_includes(editor):
    editor.save("pytania.rules", "\ufeff#\f\r\n" + QUESTIONS + 'if "🌧 dziś" then mokro {cf 7}')
    editor.type("main.rules", 'include "pytania"\n' + RULES)
    await editor.sees("pytania.rules", [("weight", "cf 7")])
    await editor.sees("main.rules", [])
    editor.type("pytania.rules", QUESTIONS.replace("niska", "mała"))
    await editor.sees("main.rules", [("unknown-choice", "niska")])
    await editor.sees("pytania.rules", [])
    editor.close(editor.uri("pytania.rules"))
    await editor.sees("pytania.rules", [("weight", "cf 7")])
    editor.close(editor.uri("main.rules"))
    await editor.sees("pytania.rules", [])


@live
async def test_an_included_file_leans_on_its_includer(editor):
    editor.type("part.rules", 'ask b "?"\nif a and b then c')
    await editor.sees("part.rules", [("unknown-name", "a")])
    editor.type("main.rules", 'ask a "?"\ninclude "part"')
    await editor.sees("part.rules", [])
    editor.type("part.rules", 'include "main"\nif a then c')
    await editor.sees("main.rules", [("include", '"part"')])


@live
async def test_quick_typing_is_checked_once_it_stops(editor):
    rules = "".join(f"if a{number} then b{number} {{cf 0.5}}\n" for number in range(300))
    for number in range(100):
        editor.type("a.rules", f"{rules}if a1 then b1 {{cf {number + 2}}}")
    await editor.sees("a.rules", [("weight", "cf 101")])
    assert editor.client.diagnostics.counts[editor.uri("a.rules")] < 20


@live
@pytest.mark.parametrize(
    ("line", "label", "completed"),
    [
        ('if "🌧 dziś" and wilgotność p‸', "wilgotność powietrza", 'if "🌧 dziś" and wilgotność powietrza'),
        ('if "🌧 dziś" or wilgotność powietrza is n‸ then', "not sure yet", 'is "not sure yet" then'),
        ('if wilgotność powietrza is "not s‸"', "not sure yet", 'powietrza is "not sure yet"'),
        ('if "🌧 dziś" and wilgotność powietrza is niska th‸', "then", "is niska then"),
    ],
)
async def test_completion(editor, line, label, completed):
    cursor = editor.type("a.rules", f"{RULES}{line}\r\n{QUESTIONS}")
    found = await editor.client.text_document_completion_async(types.CompletionParams(**cursor))
    (item,) = [each for each in found.items if each.label == label]
    assert applied(editor.text(editor.uri("a.rules")), [item.text_edit]).endswith(
        f"{completed}\r\n{QUESTIONS}"
    )


@live
async def test_a_space_opens_only_a_menu_of_values(editor):
    context = types.CompletionContext(types.CompletionTriggerKind.TriggerCharacter, " ")
    for line, labels in [('if "🌧 dziś" is ‸', ["yes", "no"]), ("if ‸", [])]:
        params = types.CompletionParams(**editor.type("a.rules", QUESTIONS + line), context=context)
        found = await editor.client.text_document_completion_async(params)
        assert [each.label for each in found.items] == labels


@live
async def test_hover(editor):
    async def hover(old, new):
        cursor = editor.type("a.rules", QUESTIONS + RULES.replace(old, new, 1))
        found = await editor.client.text_document_hover_async(types.HoverParams(**cursor))
        return found and (covered(QUESTIONS + RULES, found.range), found.contents.value)

    word, text = await hover("LS 2.5", "LS‸ 2.5")
    assert word == "{LS 2.5, LN 0.6}"
    assert "LS 2.5: a true condition moves 0.50 to 0.71" in text
    assert "LN 0.6: a false condition moves 0.50 to 0.38" in text
    word, text = await hover("and wil", "and ‸wil")
    assert word == "wilgotność powietrza"
    assert "Jaka jest 💧 wilgotność? (one of niska, bardzo wysoka or not sure yet)" in text
    _, text = await hover("then jutro", "then ju‸tro")
    assert "Concluded by 2 rules:\n\n- rule pierwsza: if 🌧 dziś and" in text
    assert await hover("then", "th‸en") is None


@live
async def test_definition_and_references(editor):
    editor.save("q.rules", QUESTIONS)
    editor.save("other.rules", 'include "q"\nif wilgotność powietrza is Bardzo Wysoka then jutro')
    editor.save("stranger.rules", "if wilgotność powietrza is bardzo wysoka then jutro")
    cursor = editor.type("a.rules", 'include "q"\n' + RULES.replace("bardzo", "‸bardzo"))
    found = await editor.client.text_document_definition_async(types.DefinitionParams(**cursor))
    assert editor.words(found) == [("q.rules", 1, "bardzo wysoka")]
    params = types.ReferenceParams(**cursor, context=types.ReferenceContext(include_declaration=False))
    assert sorted(editor.words(await editor.client.text_document_references_async(params))) == [
        ("a.rules", 3, "bardzo wysoka"),
        ("other.rules", 1, "Bardzo Wysoka"),
        ("q.rules", 2, "bardzo wysoka"),
    ]
    cursor = editor.type("a.rules", 'include "q"\n' + RULES.replace("prior j", "prior j‸"))
    found = await editor.client.text_document_definition_async(types.DefinitionParams(**cursor))
    assert editor.words(found) == [("a.rules", 3, "jutro"), ("a.rules", 4, "jutro")]


@live
async def test_rename_reaches_included_files_and_closed_includers(editor):
    files = {
        "q.rules": QUESTIONS.replace("\n", "\r\n"),
        "dalej/other.rules": 'include "../q"\nif wilgotność powietrza is bardzo wysoka then jutro',
        "a.rules": 'include "q"\n' + RULES,
    }
    for name, text in files.items():
        editor.save(name, text)
    cursor = editor.type("a.rules", files["a.rules"].replace("bardzo", "bar‸dzo"))
    prepared = await editor.client.text_document_prepare_rename_async(types.PrepareRenameParams(**cursor))
    assert prepared.placeholder == covered(files["a.rules"], prepared.range) == "bardzo wysoka"
    assert await editor.rename(cursor, "mgła or 🌫") == {
        editor.uri(name): text.replace("bardzo wysoka", '"mgła or 🌫"') for name, text in files.items()
    }
    with pytest.raises(JsonRpcException, match="`Niska` is already in use"):
        await editor.rename(cursor, "Niska")
    cursor = editor.type("a.rules", files["a.rules"].replace("jutro", "‸jutro", 1))
    assert list(await editor.rename(cursor, "pojutrze")) == [editor.uri("a.rules")]


@live
async def test_outline_and_formatting(editor):
    document = editor.type("a.rules", QUESTIONS + RULES + "if a and")["text_document"]
    symbols = await editor.client.text_document_document_symbol_async(types.DocumentSymbolParams(document))
    assert [(each.name, [child.name for child in each.children or ()]) for each in symbols] == [
        ("🌧 dziś", []),
        ("wilgotność powietrza", ["niska", "bardzo wysoka", "not sure yet"]),
        ("rule pierwsza: jutro is słońce", []),
        ("rule at line 7: jutro is słońce", []),
    ]
    assert covered(QUESTIONS + RULES, symbols[2].selection_range) == "jutro"
    params = types.DocumentFormattingParams(document, types.FormattingOptions(4, True))
    assert await editor.client.text_document_formatting_async(params) is None
    editor.type("a.rules", text := "\ufeffIF żar   THEN 🔥 [cf=0,5]\r\n\r\n\r\nif a then 🌧")
    text = applied(text, await editor.client.text_document_formatting_async(params))
    assert text == "\ufeffif żar then 🔥 {cf 0,5}\r\n\r\nif a then 🌧\r\n"
    editor.type("a.rules", text)
    assert not await editor.client.text_document_formatting_async(params)


@given(st.text("a ż🌧\r\n\f\u2028\x85"), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_positions_are_the_editors(text, encoding):
    buffer, loaded = Buffer("", text, PositionCodec(encoding)), "\n".join(text.splitlines())
    letters = [
        types.Position(
            number,
            len(line[:column].encode(encoding + "-le" * (encoding != "utf-8"))) * 8 // int(encoding[4:]),
        )
        for number, line in enumerate(BREAK.split(text))
        for column, letter in enumerate(line)
        if not letter.isspace()
    ]
    offsets = [offset for offset, letter in enumerate(loaded) if not letter.isspace()]
    assert list(map(buffer.position, offsets)) == letters
    assert list(map(buffer.offset, letters)) == offsets


def at(marked):
    path = Path("a.rules").resolve()
    return projects_of([path], {path: marked.replace("‸", "")})[0], path, marked.find("‸")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("if is‸", ["island"]),
        ("if not‸", ['"does not start"', "not"]),
        ("if nose‸", ["runny nose"]),
        ("if island then new nam‸", []),
        ("if runny nose ‸", [f"runny nose {word}" for word in ("then", "and", "or", "unless", "is")]),
        ("if sky is ‸", ["clear", "2", '"prior"', "not", "known", "unknown"]),
        ("if island then sky is not ‸", ["clear", "2", '"prior"']),
        ("if island\n  and sky is c‸\n  then z", ["clear"]),
        ("if island\n  th‸", ["then", "threshold"]),
        ("if island then z\n  be‸", ["because"]),
        ("if bel‸", ["belief("]),
        ("if island then z {LS 2 L‸}", ["LS", "LN"]),
        ("if island then z {se‸", ["sensitivity"]),
        ("hy‸", ["hypotheses"]),
        ("calculus ‸", ["bayes", "certainty"]),
        ("goal island, sk‸", ["sky"]),
        ("hypotheses h\n| | a | b |\n| run‸", ["runny nose"]),
        ('ask q "?" on‸', ["one of"]),
        ('ask q "?" any of red, green\n  default red, g‸', ["green"]),
        ('ask q "?" one of a, s‸', []),
        ("ask s‸", []),
        ('ask q "Is the s‸', []),
        ('ask q "Is the s‸"', []),
        ("if island # s‸", []),
    ],
)
def test_what_is_offered(line, expected):
    rest = (
        '\nask sky "?" one of clear, 2, "prior"\nask island "?"\nask "does not start" "?"\nask runny nose "?"'
    )
    assert [offer.text for offer in completions(*at(line + rest))[2]] == expected


def test_no_place_in_a_half_written_file_fails():
    text = (FOLDER / "visit.rules").read_text(encoding="utf-8") + QUESTIONS
    for end in range(0, len(text), 7):
        project, path, offset = at(text[:end] + "‸")
        assert completions(project, path, offset)[0] <= offset
        assert (describe(Reading(project), path, offset) or [0])[0] <= offset


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("if e then h {sensitivity 0.95, ‸specificity 0.99, p 0.01}", "give LS 95 and LN 0.0505."),
        ("if e then h {sensitivity 0.95, ‸specificity 0.99, p 0.01}", "moves 0.01 to 0.49"),
        ("if e then h {‸cf 0.7}", "moves 0.00 to 0.70; a second such rule moves 0.70 to 0.91"),
        ("if e then h {‸cf 0.7, LS 3, prior 0.2}", "cf 0.7: not used, since the calculus is bayes"),
        ("if e then h {‸LS 3}", "there is no prior yet"),
        ("if e then h {‸LS inf, LN 1, p 0.5}", "moves 0.50 to 1.00\n- LN 1: a false condition leaves 0.50"),
        ("if e then h {‸LS 1.01, p 0.5}", "moves 0.500 to 0.502"),
        ("if e then h {LS 3}\nprior not h = 0.‸8", "0.20 before any answer, or odds of 1 to 4"),
        ("if e {‸cf 1} then a and b else c {cf 1}", "b, by this rule alone"),
        ("if e then a {cf 1} else b {cf 1} and c {‸cf -0.5}", "c, by this rule alone:\n\n- cf -0.5"),
        ("let ‸area = side ^ 2", "Computed as side ^ 2."),
        ('ask mood "?" from model "artur"\nif mood is ‸fun then h', "mood is fun, prior 0.75"),
    ],
)
def test_descriptions(rules, expected):
    project, path, offset = at(rules)
    assert expected in describe(Reading(project), path, offset)[2]


@given(
    calculi,
    st.sampled_from([0, 0.3, 2.5, 40]),
    st.sampled_from([0.05, 0.5, 0.8]),
    st.sampled_from(["", "not"]),
)
def test_a_weight_in_words_is_what_a_consultation_gives(calculus, ratio, prior, negation):
    rules = f"calculus {calculus}\nif e then {negation} h {{‸LS {ratio}, prior {prior}}}"
    project, path, offset = at(rules)
    shown = re.search(r"moves \S+ to ([-.\d]+)", describe(Reading(project), path, offset)[2])[1]
    assert float(shown) == pytest.approx(beliefs(rules.replace("‸", ""), e="yes")["h"], abs=0.0051)


def renamed(marked, name, symbol=None):
    project, path, offset = at(marked)
    reading, text = Reading(project), project.texts[path]
    mentions, spelling = rename(symbol or reading.mention_at(path, offset).symbol, name, [reading])
    for word in sorted((each.word for each in mentions), key=lambda word: -word.start):
        text = text[: word.start] + spelling + text[word.end :]
    return text


TABLES = """\
ask fever "fever?" one of low, high, "low grade"
  default probably low, high 0.2
hypotheses illness
  |            | flu | cold |
  | prior      | 0.4 | 0.6  |
  | fever is low | 0.3 | 0.8  |
decide plan
  |      | illness is flu | otherwise |
  | rest | -2             | 1         |
goal plan, illness
advice plan is rest "rest, flu"
advice illness is flu "…"
"""


@pytest.mark.parametrize(
    ("rules", "name", "expected"),
    [
        (TABLES.replace("of low", "of ‸low"), "mild", re.sub("low(?! grade)", "mild", TABLES)),
        (TABLES.replace("| flu", "| ‸flu"), "grypa", re.sub('flu(?!")', "grypa", TABLES)),
        (TABLES.replace("| rest", "| ‸rest"), "12", re.sub("rest(?!,)", "12", TABLES)),
        (TABLES.replace("goal plan", "goal ‸plan"), "12", TABLES.replace("plan", '"12"')),
        (TABLES.replace("ask fever", "ask ‸fever"), '"prior"', re.sub(r"fever(?!\?)", '"prior"', TABLES)),
        ('ask a "?" one of ‸low, high\ndefault lo 0.5', "x", 'ask a "?" one of x, high\ndefault x 0.5'),
        (
            'ask a "?" one of b, ‸c\ndefault 2',
            "c uncertain",
            'ask a "?" one of b, "c uncertain"\ndefault "c uncertain"',
        ),
        ('if "‸a or b" then c\nif "A OR B" is no then d', "a", "if a then c\nif a is no then d"),
        ("if ‸a is x then b is x {cf 7}", "A", "if A is x then b is x {cf 7}"),
        ('ask ‸a "?" from model "artur"\ngoal a', "b", 'ask b "?" from model "artur"\ngoal b'),
    ],
)
def test_renaming(rules, name, expected):
    assert renamed(rules, name) == expected


@pytest.mark.parametrize(
    ("rules", "name", "reason"),
    [
        ("if ‸a then b", "B", "already in use at .*a.rules:1:11"),
        ("if ‸a then b", "Unless", "is a keyword"),
        ("if ‸a then b", "goal", "is a keyword"),
        ("if ‸a then b", '" "', "cannot be empty"),
        ("if ‸a then b", "x\ny", "one line"),
        ("if a is ‸x then b", "yes", "would change the meaning"),
        ('ask a "?" any of ‸x, y\ndefault none', "none", "would change the meaning"),
        ('ask a "?" from model "artur"\nif a is ‸fun then b', "joy", "state of model artur"),
        ('include "weather"\nif ‸sky is clear then b', "niebo", "shipped example weather.rules"),
        ("if ‸a then b\nif a and then c", "z", "may hide some uses: .*a.rules:2"),
        ('include "gone"\nif ‸a then b', "z", "may hide some uses"),
        ("if a is ‸x then b\nif a is y or x then c", "z", "may hide some uses"),
    ],
)
def test_renames_that_are_refused(rules, name, reason):
    with pytest.raises(ExpertShellError, match=reason):
        renamed(rules, name)


@settings(max_examples=settings().max_examples // 2)
@given(
    randoms,
    calculi,
    st.sampled_from(["żółta łódź", "x and y", "7 up", '"prior"', "goal line", "z cf 1", 'ó, "o" #']),
)
def test_renaming_keeps_every_belief(random, calculus, name):
    text = f"calculus {calculus}\n{random_rules(random)}"
    before = compiled(text)
    old = random.choice(sorted(Reading(at(text)[0]).mentions))
    key = key_of("prior" if "prior" in name else name)
    after = compiled(renamed(text, name, old))

    def new(fact):
        return (fact[0], key) if old[1] and fact == old else (key, fact[1]) if (fact[0], "") == old else fact

    given = {
        each: parse_answer(before.base.variables[each], text)
        for each, text in random_answers(random, before.base).items()
    }
    first = evaluate(before, given)
    second = evaluate(after, {new((each, ""))[0]: answer for each, answer in given.items()})
    assert not old[1] or old[1] not in after.base.variables[old[0]].choices
    assert old[1] or old[0] not in after.base.variables
    for variable in before.base.variables.values():
        for fact in variable.facts:
            assert second.belief(new(fact)) == pytest.approx(first.belief(fact))


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("expertshell.lsp")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "lsprotocol", None)
    run = shell("lsp")
    assert (run.status, run.out) == (2, "")
    assert 'pip install ".[lsp]"' in run.err


def test_it_leaves_in_silence_when_the_editor_is_gone():
    run = subprocess.run([*COMMAND, "--json"], input=b"", capture_output=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (1, b"", b"")


def test_pygments_finds_the_lexer():
    tokens = list(get_lexer_for_filename("my.rules").get_tokens("if żółta łódź then x"))
    assert (tokens[0], tokens[2]) == ((Keyword, "if"), (Name, "żółta łódź"))

import base64
import email.policy
import hashlib
import mailbox
import math
import os
import random
import re
import sqlite3
import subprocess
import sys
import time
import zlib
from collections import Counter
from contextlib import closing
from email.message import EmailMessage
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

from expertshell.toolkits.spam import mail, mailboxes, mime
from expertshell.toolkits.spam import store as mail_store
from expertshell.toolkits.spam import tokens as mail_tokens
from expertshell.toolkits.spam.model import SpamFilter
from expertshell.toolkits.spam.scoring import Clue, SpamMethod, diminishing, fisher, product
from tests import released_mail
from tests.helpers import shell


def message(body, subject="Note", header=""):
    return f"From: desk@example.org\nSubject: {subject}\n{header}\n{body}\n".encode()


def tokens(data):
    return mail_tokens.fisher_tokens(mail.parse(data))


def contents(db="mail.db"):
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [sorted(connection.execute(f"SELECT * FROM {table}")) for table in ("tokens", "messages")]


def spam(words, typed=""):
    return shell(f"spam {words} --db mail.db", typed)


@pytest.fixture
def trained():
    for label, text in (("ham", "agenda minutes budget"), ("spam", "free prize winner")):
        Path(label).mkdir()
        for number in range(3):
            Path(label, f"{number}.eml").write_bytes(message(f"{text} item{number}"))
    assert spam("train --ham ham --spam spam").status == 0
    return contents()


def test_slide_58_and_a_long_product():
    slide = [0.99, 0.99, 0.99, 0.047225013, 0.047225013, 0.07347802, 0.08221981, 0.09019077, 0.09019077]
    slide += [0.9075001, 0.8921298, 0.12454646, 0.8568143, 0.14758544, 0.82347786]
    assert product(slide) == pytest.approx(0.902774, abs=5e-7)
    assert product([0.99] * 200 + [0.01] * 199) == pytest.approx(0.99)
    assert (product([0.01] * 999), product([0.99] * 999)) == (0, 1)


@given(st.lists(st.floats(0.02, 0.98), min_size=1, max_size=150))
def test_fisher_agrees_with_scipy(chances):
    q, p = (
        chi2.sf(-2 * sum(map(math.log, each)), 2 * len(each)) for each in (chances, [1 - p for p in chances])
    )
    assert fisher(chances, [1] * len(chances)) == pytest.approx(q / (q + p), rel=1e-8)
    assert fisher(chances * 2, [0.5] * 2 * len(chances)) == pytest.approx(q / (q + p), rel=1e-8)


def test_clues_that_repeat_each_other_weigh_less():
    clues = [
        ("free", 0.99),
        ("agenda", 0.01),
        ("to:you", 0.98),
        ("prize", 0.97),
        ("to:a:b", 0.96),
        ("win", 0.95),
    ]
    assert diminishing(Clue(*each, 0, 0) for each in clues) == [1, 1, 1, 1 / 2, 1 / 2, 1 / 3]


def test_fisher_does_not_underflow():
    assert fisher([2**-50] * 75 + [1 - 2**-50] * 75, [1] * 150) == pytest.approx(0.5)


@pytest.mark.parametrize("seed", range(5))
def test_graham_agrees_with_exact_arithmetic(seed):
    chance = random.Random(seed)
    pieces = [*(f"w{n} " for n in range(30)), "It's, ", "$5.", "E-MAIL ", "2002 ", "w<!-- x -->1 ", "żółć "]

    def texts(count):
        weights = [chance.random() ** 3 for _ in pieces]
        return ["".join(chance.choices(pieces, weights, k=40)) for _ in range(count)]

    def words(text):
        return [w for w in re.findall(r"[\w'$-]+", re.sub("<!--.*?-->", "", text).lower()) if not w.isdigit()]

    hams, spams, fresh = texts(9), texts(7), texts(3)
    good, bad = Counter(words(" ".join(hams))), Counter(words(" ".join(spams)))

    def probability(word):
        g, b = min(1, Fraction(2 * good[word], 9)), min(1, Fraction(bad[word], 7))
        return 0.4 if 2 * good[word] + bad[word] < 5 else max(0.01, min(0.99, float(b / (g + b))))

    SpamFilter("g.db", "graham").train(ham=map(str.encode, hams), spam=map(str.encode, spams))
    for text, judged in zip(
        fresh, SpamFilter("g.db").classify(map(str.encode, fresh), explain=True), strict=True
    ):
        far = sorted((abs(probability(word) - 0.5) for word in set(words(text))), reverse=True)[:15]
        chances = [probability(clue.token) for clue in judged.clues]
        assert [abs(p - 0.5) for p in chances] == pytest.approx(far)
        expected = math.prod(chances) / (math.prod(chances) + math.prod(1 - p for p in chances))
        assert judged.score == pytest.approx(expected)
        assert judged.verdict == ("spam" if expected > 0.9 else "ham")


@pytest.mark.parametrize(
    ("header", "body", "token"),
    [
        ("Content-Transfer-Encoding: BASE64 ", base64.b64encode(b"a bargain").decode().strip("="), "bargain"),
        ("Content-Transfer-Encoding: quoted-printable", "bar=\ngain=21", "bargain"),
        ("Content-Type: text/plain; charset=latin2\nContent-Transfer-Encoding: base64", "r/Ozdw==", "żółw"),
        ("Keywords: =?utf-8?q?bar?=\n =?utf-8?b?Z2Fpbg==?=", "", "keywords:bargain"),
        ("Keywords: =?no-such?q?bargain?=", "", "keywords:bargain"),
        ("Keywords: =?utf-8?b?A?= bargain", "", "keywords:bargain"),
        ("Content-Type: text/plain; charset=no-such", "bargain", "bargain"),
        ("Content-Type: text/plain; charset=zlib", "bargain", "bargain"),
        ("Content-Type: text/plain; charset*=x; charset*0=y", "bargain", "bargain"),
        ("Content-Type: text/html", "<p>caf&eacute;</p>", "café"),
        ("Content-Type: text/html", f"&#{'9' * 5000}; bargain", "bargain"),
        (
            'Content-Type: multipart/mixed; boundary="b--"',
            "--b--\nContent-Transfer-Encoding: base64\n\nYmFyZ2Fpbg==\n--b----",
            "bargain",
        ),
        ("Content-Type: multipart/mixed; boundary=absent", "bargain", "bargain"),
        ("Content-Type: text/plain", "免费发票", "发票"),
        (
            "Content-Type: text/html",
            f"<STYLE a=b><!--{'p > a {color: red}' * 300}--></Style>bargain",
            "bargain",
        ),
        ("Content-Type: text/html", "<style>bargain", "bargain"),
        ("Keywords: A real, REAL bargain", "", "keywords:real bargain"),
    ],
    ids=range(17),
)
def test_the_words_are_found(header, body, token):
    assert token in tokens(message(body, header=f"{header}\n"))


@settings(max_examples=40)
@given(
    st.lists(st.text("ab-żЖ =\n", max_size=90), min_size=3, max_size=3),
    st.sampled_from(["base64", "quoted-printable", "8bit"]),
)
def test_parts_agree_with_the_email_package(texts, encoding):
    inner, outer = EmailMessage(), EmailMessage()
    inner.set_content(texts[0], cte=encoding)
    outer.set_content(texts[1], cte=encoding)
    outer.add_alternative(texts[2], subtype="html", cte=encoding)
    outer.add_attachment(b"\0\1", "image", "png")
    outer.add_attachment(inner)
    found = mime.parts(mail.parse(outer.as_bytes(policy=email.policy.SMTP)))
    assert [(part.kind, part.text.split()) for part in found] == [
        (part.get_content_type(), part.get_content().split() if part.get_content_maintype() == "text" else [])
        for part in outer.walk()
    ]


SCRAPS = [
    b"\n",
    b"Subject:",
    b"Content-Type:",
    b"multipart/x;boundary=b\n",
    b"text/html;charset=",
    b"utf-7",
    b"+2AA-",
    b"--b\n",
]
SCRAPS += [
    b"Content-Transfer-Encoding:",
    b"base64",
    b"x-uue",
    b"=?utf-8?q?",
    b"=?\xff?b?",
    b"?=",
    b"\\u",
    b"\0",
    b"*=",
    b";",
]


@given(st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=5), max_size=30).map(b"".join))
@example(b"Content-Type:\0")
@example(b"Content-Type: multipart/x; boundary*=a\0b''c\n\n--c")
@example(b"Content-Type: multipart/x; boundary*=x; boundary*0=y\n\n--y")
@example(b"Content-Type: text/x; charset*=a\0b''c\n\ntext")
def test_any_bytes_give_tokens_that_can_be_stored(data):
    for tokens_of in mail_tokens.TOKENS.values():
        found = tokens_of(mail.parse(b"Keywords: bargain\n" + data)) + tokens_of(mail.parse(data))
        assert any("bargain" in token for token in found)
        assert not any(re.search(b"[\0\n]", token.encode()) for token in found)


def test_deep_and_giant_messages_are_bounded(monkeypatch):
    deep = "".join(f"Content-Type: multipart/mixed; boundary=b{n}\n\n--b{n}\n" for n in range(3000)).encode()
    assert len(list(mime.parts(mail.parse(deep)))) == mime.MAX_DEPTH + 1
    long = base64.encodebytes(b"bargain " * 200_000).decode()
    assert "bargain" in tokens(message(long, header="Content-Transfer-Encoding: base64\n"))
    wide = "".join(f"X-{n}: word{n}\n" for n in range(50_000)).encode()
    assert len(tokens(wide)) == mail_tokens.MAX_TOKENS
    many = message("--b\n\ntext\n" * 100_000, header="Content-Type: multipart/mixed; boundary=b\n")
    assert len(list(mime.parts(mail.parse(many)))) == mime.MAX_PARTS
    for module in (mail, mailboxes):
        monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 200)
    for size in range(3000, 3200, 7):
        Path("box").write_bytes(b"\n".join(b"From desk\n" + message("x" * size, name) for name in "abc"))
        found = list(mailboxes.read_messages(Path("box"), pytest.fail))
        assert [mail.field(each.fields, b"subject") for each in found] == [b"a", b"b", b"c"]
        assert max(len(each.body) for each in found) < 200


def test_a_message_counts_once_wherever_it_is_kept():
    data = message("Hello.\n\nFrom here on, all is well.")
    marked = b"Status: RO\nX-Spam-Status: Yes,\n\tscore=9\n" + data
    with closing(mailbox.mbox("box")) as box:
        box.add(marked)
        box.add(message("another"))
    maildir = mailbox.Maildir("Maildir")
    maildir.add(data)
    maildir.add_folder("Junk").add(message("junk"))
    Path("Maildir/tmp/partial").write_bytes(message("half"))
    Path("Maildir/dovecot-uidlist").write_text("3 V1")
    Path("windows.eml").write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert spam("train --ham box --json").json["added"] == 2
    before = contents()
    assert spam("train --ham Maildir windows.eml - --json", b"From desk\n" + data).json["unchanged"] == 1
    assert contents() == before
    assert tokens(marked) == tokens(data)


def test_verdicts_and_explanations(trained):
    for text, verdict in (
        ("free prize", "spam"),
        ("the agenda", "ham"),
        ("prize agenda", "unsure"),
        ("?", "unsure"),
    ):
        (judged,) = spam("classify - --json", message(text)).json["messages"]
        assert (judged["path"], judged["verdict"]) == ("-", verdict)
    (judged,) = spam("explain - --json", message("prize")).json["messages"]
    expected = pytest.approx(3.025 / 3.05)
    assert judged["tokens"] == [{"token": "prize", "probability": expected, "ham": 0, "spam": 3}]
    assert judged["score"] == expected
    spam("train --spam -", message("", "big offer"))
    (judged,) = spam("classify - --json", message("", "big offer")).json["messages"]
    # Two words and their pair weigh 1 + 1/2 + 1/3, which rounds to two clues.
    q, p = (chi2.sf(-4 * math.log(each / 1.05), 4) for each in (1.025, 0.025))
    assert judged["score"] == pytest.approx(q / (q + p))
    run = spam("evaluate --ham ham spam/0.eml --spam spam/1.eml - --json", message("?"))
    assert (run.json["false_positives"], run.json["missed"], run.json["trained"]) == (1, 1, 5)
    assert "trained on 5" in run.err


def test_one_message_of_an_mbox_goes_by_the_name_that_is_shown(trained):
    Path("box").write_bytes(b"\n".join(b"From desk\n" + message("text", name) for name in "abc"))
    second = spam("classify box --json").json["messages"][1]
    assert spam(f"classify {second['path']} --json").json["messages"] == [second]
    assert spam("train --spam box:2 --json").json["added"] == 1
    result = spam("forget box:2 box box:4 --json").json
    assert (result["forgotten"], result["unchanged"], contents()) == (1, 2, trained)
    assert result["skipped"] == [{"path": "box:4", "reason": "box has no message 4"}]


@pytest.mark.parametrize("pattern", ["ham/**", "ham/**/*.eml"])
def test_two_stars_find_each_message_once(trained, pattern):
    Path("ham/a/b").mkdir(parents=True)
    Path("ham/a/b/3.eml").write_bytes(message("deep"))
    found = spam(f"classify {pattern} --json").json["messages"]
    assert [Path(each["path"]).stem for each in found] == ["0", "1", "2", "3"]


def test_a_subject_stays_text(trained):
    out = spam("explain -", message("prize", "=?utf-8?q?=1B[2J=0A[red]x?=")).out
    assert "\\x1b[2J [red]x" in out


@pytest.mark.parametrize(
    "words", ["--spam spam/0.eml spam/1.eml spam/2.eml --ham ham/*.eml", "--ham=ham/0.eml ham --spam spam"]
)
def test_each_path_takes_the_label_before_it(trained, words):
    assert shell(f"spam train {words} --db other.db").status == 0
    assert contents("other.db") == trained


@pytest.mark.parametrize(
    "words", ["--ham --spam spam", "--ham ham --json spam", "spam", "--spam ham absent", "--spam ''", ""]
)
def test_an_unclear_command_trains_nothing(trained, words):
    assert spam(f"train {words}").status == 2
    assert contents() == trained


def test_a_message_under_both_labels_is_left_as_it_was(trained):
    Path("new.eml").write_bytes(message("new"))
    run = spam("train --ham new.eml spam/0.eml --spam new.eml spam/0.eml --json")
    assert [each["path"] for each in run.json["skipped"]] == ["new.eml", "spam/0.eml"]
    assert contents() == trained


@pytest.mark.parametrize("method", SpamMethod)
def test_any_history_gives_the_counts_of_its_outcome(method, monkeypatch):
    monkeypatch.setattr(mail_store, "MAX_PENDING", 12)
    chance, labels, lived = random.Random(0), {}, SpamFilter("lived.db", method)
    texts = [message(" ".join(chance.choices(["aaa", "bbb", "ccc", f"own{n}"], k=5)), n) for n in range(8)]
    for label in ["ham", *chance.choices(["ham", "spam", None], k=25)]:
        some = chance.sample(texts, 3)
        lived.train(**{label: some}) if label else lived.forget(some)
        labels |= dict.fromkeys(some, label)
    final = {label: [text for text in labels if labels[text] == label] for label in ("ham", "spam")}
    SpamFilter("fresh.db", method).train(**final)
    assert contents("lived.db") == contents("fresh.db")


def test_a_database_of_format_1_is_read_and_forgets_tokens_of_another_release():
    digest = hashlib.sha256(b"\n\ndesk@example.org\n\n\nNote\nHello").digest()
    with closing(sqlite3.connect("mail.db")) as old:
        old.executescript(
            """PRAGMA application_id = 2018734189; PRAGMA user_version = 1;
            CREATE TABLE settings (name TEXT PRIMARY KEY, value);
            INSERT INTO settings VALUES ('method', 'fisher');
            CREATE TABLE messages (digest BLOB PRIMARY KEY, label, tokens);
            CREATE TABLE tokens (token TEXT PRIMARY KEY, ham, spam) WITHOUT ROWID;
            INSERT INTO tokens VALUES ('OLD', 1, 0), ('OLDER', 1, 4);"""
        )
        old.execute("INSERT INTO messages VALUES (?, 'ham', ?)", [digest, zlib.compress(b"OLD\nOLDER")])
        old.commit()
    assert spam("train --spam - --json", message("Hello")).json["moved"] == 1
    assert contents()[0] == [("OLD", 0, 1), ("OLDER", 0, 5)]
    assert spam("forget - --json", message("Hello")).json["forgotten"] == 1
    assert contents() == [[("OLDER", 0, 4)], []]


def test_a_released_database_knows_and_forgets_each_of_its_messages():
    released_mail.write_files()
    with closing(sqlite3.connect("mail.db")) as released:
        released.executescript(Path(released_mail.__file__).with_suffix(".sql").read_text(encoding="utf-8"))
    before = contents()
    again = spam("train --ham ham --spam spam --json").json
    assert (again["added"], again["unchanged"], contents()) == (0, 10, before)
    assert spam("train --ham - --spam spam --json", message("new")).json["added"] == 1
    assert spam("forget - --json", message("new")).json["forgotten"] == 1
    assert contents() == before
    assert spam("forget - --json", released_mail.FILES["ham/box"]).json["forgotten"] == 3
    assert spam("forget ham spam --json").json["forgotten"] == 7
    assert contents() == [[], []]


def test_what_is_missing_is_named():
    assert "there is no database" in spam("classify -", "text").err
    assert not Path("mail.db").exists()
    assert "needs some spam" in spam("train --ham -", "text").out
    assert "trained on no spam" in spam("classify -", "text").err
    Path("Junk").mkdir()
    assert "Junk: it holds no mail" in spam("train --ham - --spam Junk", "text").err
    assert "second database" in spam("train --spam - --method graham", "other").err


def test_bad_files_do_not_stop_the_rest(trained):
    Path("ham/empty").touch()
    Path("ham/packed.gz").write_bytes(b"\x1f\x8b\x08\0\0")
    Path("ham/link").symlink_to("absent")
    result = shell("spam train --db ham/inside.db --ham ham --spam spam --json").json
    assert {Path(each["path"]).name for each in result["skipped"]} == {"empty", "packed.gz", "link"}
    assert shell("spam train --db ham/inside.db --ham ham").status == 0
    assert contents("ham/inside.db") == trained


@pytest.mark.parametrize("kind", ["letter", "byte", "CREATE TABLE own (x)", "PRAGMA user_version = 2"])
def test_a_foreign_or_newer_file_is_refused_untouched(trained, kind):
    db = Path("mail.db")
    if "version" not in kind:
        db.write_bytes({"letter": message("precious"), "byte": b"x"}.get(kind, b""))
    if " " in kind:
        with closing(sqlite3.connect(db)) as connection:
            connection.execute(kind)
    before = db.read_bytes()
    run = spam("train --spam ham")
    assert ("newer release" if "version" in kind else "not a spam database") in run.err
    assert (run.status, db.read_bytes()) == (2, before)


def write_box(name, count):
    bodies = (" ".join(["shared", *(f"{name}{n}x{k}" for k in range(100))]) for n in range(count))
    Path(name).write_bytes(b"\n".join(b"From desk\n" + message(body) for body in bodies))


def trainer(*words):
    command = [sys.executable, "-m", "expertshell", "spam", "train", "--db", "mail.db", *words]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@pytest.mark.parametrize("moment", ["reading", "committing"])
def test_a_killed_trainer_leaves_all_or_nothing(trained, moment):
    write_box("box", 500)
    db, journal = Path("mail.db"), Path("mail.db-journal")
    size = db.stat().st_size
    with trainer("--spam", "box") as process:
        while process.poll() is None and not (
            journal.exists() if moment == "reading" else db.stat().st_size > size
        ):
            time.sleep(0.0002)
        process.kill()
    assert os.name != "posix" or {path.stat().st_mode & 0o777 for path in Path().glob("mail.db*")} == {0o600}
    assert spam("classify ham").status == 0
    assert spam("forget box --json").json["forgotten"] in (0, 500)
    assert contents() == trained


def test_trainers_at_once_lose_no_counts():
    write_box("one", 200)
    write_box("two", 200)
    processes = [trainer("--ham", "one"), trainer("--spam", "two"), trainer("--ham", "one")]
    assert [process.wait() for process in processes] == [0, 0, 0]
    SpamFilter("calm.db").train(ham="one", spam="two")
    assert contents() == contents("calm.db")
    assert ("shared", 200, 200) in contents()[0]

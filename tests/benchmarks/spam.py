"""`spam` beside bogofilter, on the SpamAssassin public corpus: odd numbers to train, even ones to test.

DATA/spamassassin holds a folder for each group, such as easy-ham-1 and spam-2, of files NUMBER.DIGEST[.txt].
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.harness import DATA, Row, command, peak_megabytes, race


def split(corpus, folder):
    for path in corpus.glob("*/[0-9]*"):
        if path.suffix != ".json":
            half = "train" if int(path.name.partition(".")[0]) % 2 else "test"
            target = folder / half / ("spam" if "spam" in path.parent.name else "ham")
            target.mkdir(parents=True, exist_ok=True)
            header, gap, body = path.read_bytes().partition(b"\n\n")
            # Neither filter gets to see another's verdict.
            header = re.sub(rb"(?i)\nX-Spam.*(?:\n[ \t].*)*", b"", header)
            (target / path.name).write_bytes(header + gap + body)


def rows():
    if not (DATA and (DATA / "spamassassin").is_dir() and shutil.which("bogofilter")):
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split(DATA / "spamassassin", folder)
        db, train, test = folder / "mail.db", folder / "train", folder / "test"
        training = ("spam", "train", "--ham", train / "ham", "--spam", train / "spam", "--db")
        testing = ("spam", "evaluate", "--ham", test / "ham", "--spam", test / "spam", "--db")
        classifying = ("spam", "classify", "--db", db, test)

        def bogofilter(*words):
            done = subprocess.run(["bogofilter", "-C", "-d", folder, *words], capture_output=True, text=True)
            assert done.returncode < 3, done.stderr
            return [float(line.split()[-1]) for line in done.stdout.splitlines()]

        def train_ours():
            db.unlink(missing_ok=True)
            command(*training, db)

        def train_theirs():
            (folder / "wordlist.db").unlink(missing_ok=True)
            bogofilter("-n", "-B", train / "ham")
            bogofilter("-s", "-B", train / "spam")

        ours, theirs = race(train_ours, train_theirs)
        yield Row("`spam train`, 3,021 messages", ours, 1 / 5, "bogofilter", theirs)
        ours, theirs = race(
            lambda: command(*classifying), lambda: bogofilter("-TT", "-B", test / "ham", test / "spam")
        )
        yield Row("`spam classify`, 3,025 messages", ours, 1 / 5, "bogofilter", theirs)
        peak = max(peak_megabytes(*training, folder / "again.db"), peak_megabytes(*classifying))
        yield Row("`spam`: memory", peak, 500, unit="MB")

        command(*training, folder / "graham.db", "--method", "graham")
        peer = {
            "false_positives": sum(score > 0.5 for score in bogofilter("-TT", "-B", test / "ham")),
            "missed": sum(score <= 0.5 for score in bogofilter("-TT", "-B", test / "spam")),
        }
        for work, errors, most in (
            ("`spam`", command(*testing, db), (1, 31)),
            ("`spam --method graham`", command(*testing, folder / "graham.db"), (None, None)),
            ("bogofilter, cutoff 0.5", peer, (None, None)),
        ):
            yield Row(f"{work}: false positives, of 2,075", errors["false_positives"], most[0], unit="")
            yield Row(f"{work}: missed or unsure, of 950", errors["missed"], most[1], unit="")

"""Made-up mail in awkward forms. `released_mail.sql` is the dump of a database of format 1 that holds it.

The released version made that database, by `spam train --ham ham --spam spam`, so these bytes must stay.
"""

from pathlib import Path

_MBOX = b"""From ann Mon Jan  5 10:00:00 2026
From: ann@example.org
Subject: Unquoted

First paragraph.

From here on nothing is quoted.
From here on neither.
>From here on it is.

From bob
Subject: After a blank line

Short.
From cy Mon Jan  5 11:00:00 2026
Subject: After no blank line
Status: RO

Shorter.
"""
_MULTIPART = b"""Subject: =?utf-8?q?Caf=C3=A9?=
 prize
Message-ID: <1@example.org>
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html
Content-Transfer-Encoding: base64

PHA+YmFyZ2FpbjwvcD4=
--b
Content-Type: image/png

xyz
--b--
"""
FILES = {
    "ham/box": _MBOX,
    "ham/windows-box": b"\xef\xbb\xbf" + _MBOX.replace(b"Subject:", b"Subject: Re").replace(b"\n", b"\r\n"),
    "ham/bare.txt": b"Only a body, with no header.\n",
    "spam/multipart.eml": _MULTIPART,
    "spam/spaced.eml": b"Subject : Space before the colon\nTo: z\xf3\xb3w@example.org\n\nWin now.\n",
    "spam/broken.eml": b"Subject: Broken\nthis is no field\nTo: you@example.org\n\nWin again.\n",
}


def write_files():
    for name, data in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(data)

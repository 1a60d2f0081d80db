"""From an edit to its diagnostics, through the real language server."""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lsprotocol import types
from pytest_lsp import make_test_lsp_client

from tests.benchmarks.checking import layers
from tests.benchmarks.harness import Row

# It draws a warning, so every check runs to its end; an error would cut it short.
FAULT = "if q1 is present and q1 is absent then c3x0 is present {cf 0.5}"


async def measure(size, uri, rounds):
    """The median seconds for a lone edit, for the last of ten quick ones, and for a completion."""
    client, text, version = make_test_lsp_client(), "\n".join(layers(size)[0][:-1]), 0
    await client.start_io(sys.executable, "-m", "expertshell", "lsp")
    await client.initialize_session(types.InitializeParams(types.ClientCapabilities()))
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "", 0, text)))
    await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)

    async def typing(keys):
        nonlocal version
        for key in range(keys):
            await asyncio.sleep(0.08 if key else 0.3)
            version += 1
            start = time.perf_counter()
            change = types.TextDocumentContentChangeWholeDocument(f"{text}\n{FAULT}\n# {version}")
            document = types.VersionedTextDocumentIdentifier(version, uri)
            client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        while (
            await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        ).version != version:
            pass
        elapsed = time.perf_counter() - start
        line = text.count("\n") + 1
        assert ("never-fires", line) in [
            (each.code, each.range.start.line) for each in client.diagnostics[uri]
        ]
        return elapsed

    async def completing():
        await typing(1)
        cursor = types.Position(text.count("\n") + 1, len("if q1 is "))
        start = time.perf_counter()
        found = await client.text_document_completion_async(
            types.CompletionParams(types.TextDocumentIdentifier(uri), cursor)
        )
        assert found.items[0].label == "present"
        return time.perf_counter() - start

    times = [(await typing(1), await typing(10), await completing()) for _ in range(rounds)]
    await client.shutdown_session()
    await client.stop()
    return map(statistics.median, zip(*times, strict=True))


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for size, target, rounds in ((1_000, 0.2, 9), (10_000, None, 3)):
            lone, quick, completion = asyncio.run(measure(size, Path(folder, "large.rules").as_uri(), rounds))
            yield Row(f"`lsp`: an edit to its diagnostics, {size:,} rules (median)", lone, target)
            yield Row("The same after ten keys, 80 ms apart", quick, target)
            yield Row("A completion in that file", completion, None)

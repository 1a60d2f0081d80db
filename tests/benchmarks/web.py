"""`serve car` under 50 clients at once, on loopback. Each holds dialogs of its own, with random answers."""

import asyncio
import json
import random
import re
import time
from urllib.parse import urlencode, urlsplit

from expertshell.consultation.outcome import contenders
from expertshell.consultation.session import Consultation
from expertshell.files.numbers import figure
from expertshell.values.base import UNKNOWN
from tests.benchmarks.harness import Row
from tests.helpers import shipped
from tests.serving import Page, serving

CLIENTS, REQUESTS_EACH = 50, 60


def script(network, seed):
    """The answers of each request, with the question and the beliefs that the consultation gives for them."""
    chance, steps, consultation = random.Random(seed), [], Consultation(network)
    while len(steps) < REQUESTS_EACH:
        if consultation.question is None:
            consultation.restart()
        question = consultation.question
        if limits := question.type.limits:
            consultation.answer(question.type.answer(round(chance.uniform(*limits), 1)))
        else:
            consultation.answer(chance.choice([*consultation.alternatives.typical(question), UNKNOWN]))
        answers = {network.base.variables[key].name: each.text for key, each in consultation.answers.items()}
        steps.append(
            (answers, consultation.question and consultation.question.name, consultation.agenda.running)
        )
    return steps


async def client(address, path, bodies):
    """Bare HTTP over one connection: a client library would take more time than the server."""
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    replies = []
    for body in bodies:
        head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write((head + body).encode())
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        replies.append(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
    writer.close()
    return replies


async def load(url, path, bodies):
    async with asyncio.timeout(120):
        return await asyncio.gather(*(client(urlsplit(url), path, each) for each in bodies))


def rate(url, path, scripts, body_of, check):
    bodies = [[body_of(answers) for answers, _, _ in steps] for steps in scripts]
    start = time.perf_counter()
    replies = asyncio.run(load(url, path, bodies))
    seconds = time.perf_counter() - start
    for steps, received in zip(scripts, replies, strict=True):
        for (_, question, running), reply in zip(steps, received, strict=True):
            check(reply.decode(), question, running)
    return CLIENTS * REQUESTS_EACH / seconds


def check_json(reply, question, running):
    data = json.loads(reply)
    assert (data["question"] and data["question"]["name"], data["beliefs"]) == (question, running.beliefs)


def check_page(reply, question, running):
    page = Page(reply)
    assert page.hidden.get("question") == question
    for fact in contenders(running)[:8]:
        assert f"{running.network.base.label(fact)} {figure(running.belief(fact), 2)}" in page.text.lower()


def form(answers):
    return urlencode({f"answer:{name}": text for name, text in answers.items()})


def rows():
    network = shipped("car")
    scripts = [script(network, seed) for seed in range(CLIENTS)]
    with serving("car") as url:
        replies = rate(url, "/api", scripts, lambda answers: json.dumps({"answers": answers}), check_json)
        pages = rate(url, "/", scripts, form, check_page)
    yield Row("`serve car`, 50 clients: JSON replies", replies, 500, unit="a second", more_is_better=True)
    yield Row("The same as pages, explanations included", pages, None, unit="a second")

"""`serve`: the pages without a network, then a real server, then a real browser."""

import asyncio
import http.client
import json
import os
import shutil
import socket
import sys
import time
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlencode, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expertshell.errors import ExpertShellError
from expertshell.files import examples
from expertshell.inference.network import load
from expertshell.rulebase.base import LoadRequest
from expertshell.web import app
from expertshell.web.forms import Served
from expertshell.web.server import Listener
from expertshell.web.workers import WorkerError, Workers
from tests.helpers import compiled, shell, shipped
from tests.serving import Page, serving

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
LECTURE = {"today": "rain", "humidity": "low", "temperature": "cold", "sky": "clear"}


@cache
def example(name):
    return Served(shipped(name))


class Visitor:
    """Sends each page's hidden fields back, with what was filled in."""

    def __init__(self, served, **earlier):
        self.served = served
        self._show({f"answer:{name.replace('_', ' ')}": text for name, text in earlier.items()})

    def _show(self, form):
        response = app.next_page(self.served, urlencode(form, doseq=True).encode())
        self.status, self.html = response.status_code, response.body.decode()
        self.page = Page(self.html)
        self.question = self.page.hidden.get("question")
        return self

    def press(self, **fields):
        return self._show(self.page.hidden | fields)

    def answer(self, *values, **fields):
        return self.press(do="answer", value=values, **fields)

    def download(self):
        return app.dialog_file(self.served, urlencode(self.page.hidden).encode()).body.decode()


def replays(text, path="answers.dialog.yaml"):
    Path(path).write_text(text, encoding="utf-8")
    run = shell(["replay", path])
    assert run.status == 0, run.out + run.err


def test_the_lecture_in_polish():
    visitor = Visitor(example("pogoda"))
    assert "Jaka jest dziś pogoda?" in visitor.page.text
    assert "Jutro is pada 0.71" in visitor.answer("pada").page.text
    assert "Niska to mniej niż 40%." in visitor.page.text
    visitor.answer("niska").answer("niska").answer("niezachmurzone")
    assert "Jutro is nie pada 0.86 Jutro is pada 0.69" in visitor.page.text
    assert [bar["width"] for bar in visitor.page.all("rect")[-2:]] == ["85.7%", "69.2%"]


def test_why_how_sure_and_a_decimal_comma():
    visitor = Visitor(example("car")).answer("rapid clicks")
    assert "Why do you ask?" in visitor.page.text and "The headlights draw on the same" in visitor.page.text
    # 0.7 combined with 0.8 × 0.7 is 0.868, and the rule has cf 0.6.
    assert "flat battery 0.52" in visitor.answer("dim", sure="almost certainly").page.text
    assert visitor.answer("yes").answer(" 11,4").page.hidden["answer:voltage"] == "11.4"
    assert visitor.press(change="lights").page.ticked == ["dim", "almost certainly"]
    assert visitor.press(do="keep", value="dark").page.hidden["answer:lights"] == "dim 0.8"


def test_observations_and_a_decision():
    visitor = Visitor(example("visit"))
    assert "quiet or explosion for each step" in visitor.page.text
    text = visitor.answer("quiet quiet").answer("no").page.text
    assert "Plan: wait" in text and "Listen for another hour." in text and "fun 0.5509" in text


@pytest.mark.parametrize(
    ("name", "earlier", "values", "message"),
    [
        ("car", {}, [], "Choose an answer"),
        ("car", {}, ["sings"], "sings is not one of the choices"),
        ("car", {}, ["nothing", "one click"], "Only one choice"),
        ("car", {"starter": "turns normally"}, ["key symbol", "none"], "cannot go with another"),
        ("car", {"starter": "one click", "lights": "dim", "voltmeter": "yes"}, ["17"], "from 0 to 16"),
        ("car", {"starter": "one click", "lights": "dim", "voltmeter": "yes"}, ['"><b>'], "with no unit"),
        ("visit", {}, ["quiet bang"], "no symbol bang"),
    ],
)
def test_a_bad_answer_gets_the_question_again_with_nothing_lost(name, earlier, values, message):
    visitor = Visitor(example(name), **earlier)
    before = visitor.page.hidden
    page = visitor.answer(*values).page
    assert (visitor.status, page.hidden) == (422, before)
    assert message in page.text and page.all("p", id="error")
    assert any("error" in found.get("aria-describedby", "") for _, found in page.tags)
    kept = page.ticked + [each["value"] for each in page.all("input", type="text")]
    assert kept == [value for value in values if value != "sings"]


def test_several_choices_none_and_unknown():
    def after(**fields):
        visitor = Visitor(example("car"), starter="turns normally").press(**fields)
        return visitor.page.hidden["answer:warning lights"]

    assert after(do="answer", value=["engine symbol", "key symbol"]) == "key symbol, engine symbol"
    assert after(do="answer", value="none") == "none"
    assert after(do="unknown", value="key symbol") == ""


def test_finishing_early_takes_the_ticked_choice_and_can_be_taken_back():
    visitor = Visitor(example("weather")).press(do="done", value="rain")
    assert visitor.question is None
    assert "Result so far" in visitor.page.text and "Take an umbrella." in visitor.page.text
    assert "today = dry (not rain)" in visitor.page.text and "`" not in visitor.page.text
    assert visitor.press(do="resume").question == "humidity"


def test_a_change_shows_which_answers_no_longer_apply():
    visitor = Visitor(example("car"), starter="one click", lights="dim")
    visitor.press(change="starter").answer("turns normally")
    assert "dim (no longer applies)" in visitor.page.text and "flat battery" not in visitor.page.text


def test_answers_from_before_an_edit():
    rules = 'ask a "A?" one of x, y\nask b "B?" yes/no\nask c "C?" yes/no\nif a is x and b and c then h\n'
    for edited, status, message, question in [
        (rules.replace("then h", "then g"), 200, "Your answers are kept", "c"),
        (rules.replace(" x", " xx"), 409, "dropped: a = x.", "a"),
        (rules.replace("ask b", "ask d").replace("and b", "and d"), 409, "dropped: b = yes.", "d"),
    ]:
        visitor = Visitor(Served(compiled(rules))).answer("x")
        visitor.served = Served(compiled(edited))
        assert "The rules have changed" in visitor.download()
        visitor.answer("yes")
        assert (visitor.status, visitor.question) == (status, question)
        assert "The rules have changed" in visitor.page.text and message in visitor.page.text


def test_rule_text_is_escaped_and_no_folder_is_named(tmp_path):
    path = tmp_path / "private" / "żółć.rules"
    path.parent.mkdir()
    rules = """title T\nask T T one of T, "a, b"\n  help T\nif T is T then "h<x>" {cf 0.9}\n  because T
advice "h<x>" T\n"""
    path.write_text(rules.replace("T", '"<x>`\'&"'), encoding="utf-8")
    visitor = Visitor(Served(load(LoadRequest(path))))
    pages = [visitor.html, visitor.answer("<x>").html, visitor.answer("a, b").html]
    pages += [visitor.press(change="<x>`'&").html, visitor.answer("<x>`'&").html]
    assert "(0.90)" in visitor.page.text
    assert all("&lt;x&gt;" in html and "<x" not in html and "private" not in html for html in pages)
    assert visitor.download().startswith("rulebase: żółć.rules\n")
    replays(visitor.download(), "private/answers.dialog.yaml")


@settings(max_examples=40)
@given(st.sampled_from(sorted(examples.shipped(examples.RULES))), st.randoms(use_true_random=True))
def test_any_way_through_the_pages_gives_a_dialog_that_replays(name, chance):
    visitor = Visitor(example(name))
    for _ in range(chance.randrange(12)):
        page = visitor.page
        button = chance.choice(page.all("button") + page.all("button", value="answer") * 6)
        ticks = {
            field: [chance.choice(offered).get("value") or chance.choice(["1", "0,5", "12", "quiet ?"])]
            for field in ("value", "sure")
            if (offered := page.all("input", name=field))
        }
        if "name" in button:
            assert visitor.press(**ticks, **{button["name"]: button["value"]}).status in (200, 422)
    text = visitor.download()
    assert text.startswith(f"rulebase: {name}\n")
    replays(text)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["dim", "none", "\ud800", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["dim", "x"]), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["lights", "voltage", "warning lights", "fault", "x"]), JSON))
def test_any_json_answer_is_taken_or_refused(answers):
    try:
        response = app.json_reply(example("car"), json.dumps({"answers": answers}).encode())
    except ExpertShellError as error:
        assert "not hold another" in error.message
    else:
        assert {200: "beliefs", 422: "error"}[response.status_code] in json.loads(response.body)


@pytest.fixture(scope="module")
def url():
    with serving("weather") as address:
        yield address


def fetch(url, path, body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_json_leads_through_the_lecture(url):
    def reply(**request):
        return json.loads(fetch(url, "/api", json.dumps(request))[1])

    assert (reply()["question"]["name"], reply()["question"]["choices"]) == ("today", ["rain", "dry"])
    assert reply(answers={"today": "rain"})["beliefs"]["tomorrow is rain"] == pytest.approx(5 / 7)
    assert reply(answers={"today": "rain"}, done=True)["question"] is None
    last = reply(answers=LECTURE)
    assert (last["question"], last["advice"]) == (None, ["Leave the umbrella at home."])
    assert last["beliefs"] == pytest.approx({"tomorrow is rain": 9 / 13, "tomorrow is dry": 6 / 7})


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/api", "{", 400, "not JSON"),
        ("/api", b"\xff", 400, "not JSON"),
        ("/api", "[" * 100_000, 400, "nested too deeply"),
        ("/api", "[]", 400, "must be an object"),
        ("/api", '{"today": "rain"}', 400, "no keys but"),
        ("/api", '{"answers": ["rain"]}', 400, "must be an object"),
        ("/api", '{"done": "no"}', 400, "true or false"),
        ("/api", '{"answers": {"today": "snow"}}', 422, "answer rain, dry or unknown"),
        ("/api", '{"answers": {"toady": "rain"}}', 422, "did you mean `today`"),
        ("/api", " " * (2**20 + 1), 413, "at most 1 MB"),
        ("/", [b"a" * 2**16] * 16 + [b"a"], 413, "at most 1 MB"),  # sent in chunks
        ("/", "value=%ff", 400, "not a form"),
        ("/dialog", None, 405, "Not Allowed"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_requests(url, path, body, status, message):
    got, text, _ = fetch(url, path, body)
    assert got == status and message in text


def test_loopback_answers_only_to_its_own_names(url):
    assert urlsplit(url).hostname == "127.0.0.1"
    hosts = ["localhost:80", "127.0.0.1", "[::1]:80", "rules.test", "localhost.rules.test"]
    assert [fetch(url, "/", Host=host)[0] for host in hosts] == [200, 200, 200, 400, 400]
    assert "default-src 'none'" in fetch(url, "/")[2]["Content-Security-Policy"]


def test_a_port_in_use_and_a_missing_extra():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = shell(f"serve car --port {taken.getsockname()[1]}")
    assert run.status == 2 and "is in use" in run.err
    with patch.dict(sys.modules, uvicorn=None):
        del sys.modules["expertshell.web.server"]
        assert 'pip install ".[web]"' in shell("serve car").err


def test_only_other_addresses_get_a_notice():
    with patch.object(Listener, "serve"):
        assert shell("serve car --port 0").err == ""
        assert "Anyone who can reach" in shell("serve car --port 0 --host 0.0.0.0").err


def job(folder, body):
    if body == b"wait":
        deadline = time.monotonic() + 60
        while not (folder / "go").exists() and time.monotonic() < deadline:
            pass
    elif body == b"die":
        os._exit(1)
    elif body == b"secret":
        raise KeyError(body)
    return body


def test_a_slow_failing_or_dying_worker_harms_no_other_request(tmp_path):
    async def visit(workers):
        slow = asyncio.create_task(workers.run(job, b"wait"))
        await asyncio.sleep(0)
        assert await workers.run(job, b"quick") == b"quick" and not slow.done()
        (tmp_path / "go").touch()
        assert await slow == b"wait"
        with pytest.raises(WorkerError, match=r"^KeyError at \S+:\d+$"):
            await workers.run(job, b"secret")
        with pytest.raises(WorkerError, match="was ended"):
            await workers.run(job, b"die")
        assert await workers.run(job, b"again") == b"again"

    with closing(Workers(tmp_path)) as workers:
        asyncio.run(visit(workers))


@pytest.mark.skipif(BROWSER is None, reason="there is no Chromium; on Debian, apt-get install chromium")
def test_the_lecture_in_a_browser_without_javascript(url):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(java_script_enabled=False)
        fetched, complaints = set(), []
        page.on("request", lambda request: fetched.add(request.url))
        page.on("console", lambda message: complaints.append(message.text))

        def shown():
            return " ".join(page.inner_text("body").split())

        def press(name):
            with page.expect_navigation():
                page.get_by_role("button", name=name).click()

        page.goto(url)
        with page.expect_navigation():
            for key in ("Tab", "Space", "Enter"):
                page.keyboard.press(key)
        assert "Tomorrow is rain 0.71" in shown()
        for choice in ("low", "cold", "clear"):
            page.get_by_label(choice, exact=True).check()
            press("Continue")
        result = shown()
        assert "Tomorrow is dry 0.86 Tomorrow is rain 0.69" in result and "Leave the umbrella" in result
        bar = page.locator(".beliefs .bar").first
        assert bar.locator("rect").bounding_box()["width"] / bar.bounding_box()["width"] == pytest.approx(
            6 / 7, abs=0.01
        )

        page.go_back()
        assert "What is the sky like?" in page.inner_text("h1")
        page.go_forward()
        page.reload()
        assert shown() == result

        press("Change: What is the weather today?")
        assert page.get_by_label("rain", exact=True).is_checked()
        page.get_by_label("dry", exact=True).check()
        press("Continue")
        page.get_by_text("How this was reached").click()
        assert "Tomorrow is dry 0.62 Tomorrow is rain 0.35" in shown() and "Dry spells last" in shown()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert download.value.suggested_filename == "weather-answers.dialog.yaml"
        text = Path(download.value.path()).read_text(encoding="utf-8")
    assert "answer: dry" in text and "tomorrow is rain: 0.3506" in text
    replays(text)
    assert (fetched, complaints) == ({url, f"{url}style.css", f"{url}dialog"}, [])


@pytest.mark.parametrize(("name", "value"), [("risk", "no"), ("risk", None), ("double", 1)])
def test_the_api_takes_no_answer_to_a_conclusion_without_an_ask(name, value):
    rules = (
        'ask age "?" number\nask old "?"\nlet double = age * 2\nif double > 130 then old\nif old then risk'
    )
    served = Served(compiled(rules))
    refused = app.json_reply(served, json.dumps({"answers": {name: value}}).encode())
    assert refused.status_code == 422
    assert json.loads(refused.body)["error"] == f"`{name}` is a conclusion, not a question"
    assert app.json_reply(served, b'{"answers": {"old": true}}').status_code == 200

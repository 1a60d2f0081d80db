"""The routes: the pages, the dialog file and the JSON endpoint."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from expertshell.api.consulting import question_of
from expertshell.consultation.dialogs import Recorder
from expertshell.consultation.outcome import result_data
from expertshell.errors import ExpertShellError, Notify
from expertshell.files import examples
from expertshell.web import forms
from expertshell.web.forms import Served, Visit
from expertshell.web.pages import page
from expertshell.web.workers import WorkerError, Workers

MAX_BODY_BYTES = 2**20

_HERE = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Under `no-store`, Back would ask to send the form again instead of showing the page.
    "Cache-Control": "private",
}
_SHAPE = 'send {"answers": {"NAME": ANSWER}}, with "done": true to stop early'


def _html(served: Served, visit: Visit) -> Response:
    if visit.error:
        status = 422
    elif visit.misfits:
        status = 409
    else:
        status = 200
    return Response(page(served, visit), status, _HEADERS, "text/html")


def _json(data: object, status: int = 200) -> Response:
    return Response(json.dumps(data, allow_nan=False), status, _HEADERS, "application/json")


def _refuse_in_json(error: ExpertShellError, status: int) -> Response:
    return _json({"error": error.message, "help": error.help}, status)


def _refuse_in_text(error: ExpertShellError, status: int) -> Response:
    return Response(f"{error}\n", status, _HEADERS, "text/plain")


def next_page(served: Served, body: bytes) -> Response:
    return _html(served, forms.submitted(served, forms.parse_form(body)))


def dialog_file(served: Served, body: bytes) -> Response:
    """The posted consultation as a dialog file to download."""
    visit = forms.restored(served, forms.parse_form(body))
    if visit.edited or visit.misfits:  # the file would not hold the result that was shown
        visit.question = visit.consultation.question
        return _html(served, visit)
    # Written as if beside the rules, it names their file and no folder; written elsewhere, an example's name.
    rules = (served.base.load_request.path or _HERE).resolve()
    folder = _HERE if rules.parent == examples.FOLDER.resolve() else rules.parent
    # NAME.dialog.yaml would replace the author's tests there.
    name = f"{served.base.name}-answers{examples.DIALOG}"
    saved = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"}
    return Response(
        Recorder().text(visit.consultation, folder / name), 200, _HEADERS | saved, "application/yaml"
    )


def _is_flat(answer: object) -> bool:
    """Whether a JSON value has no list or object nested in it."""
    if isinstance(answer, dict):
        answer = list(answer.values())
    if not isinstance(answer, list):
        return True
    return not any(isinstance(item, dict | list) for item in answer)


def _check_are_questions(served: Served, keys: Iterable[str]) -> None:
    """An answer to a conclusion would replace it, and a client could then choose its own result."""
    for key in keys:
        if key not in served.base.questions:
            name = served.base.variables[key].name
            raise ExpertShellError(
                f"`{name}` is a conclusion, not a question",
                "leave it out; only a name with an `ask` takes an answer",
            )


def json_reply(served: Served, body: bytes) -> Response:
    """Answer a POST to /api with the next question and the result so far."""
    try:
        request = json.loads(body)
    except RecursionError:
        raise ExpertShellError("the JSON is nested too deeply", _SHAPE) from None
    except ValueError as error:
        raise ExpertShellError(f"the body is not JSON: {error}", _SHAPE) from None
    if not isinstance(request, dict) or request.keys() - {"answers", "done"}:
        raise ExpertShellError("the body must be an object with no keys but `answers` and `done`", _SHAPE)
    given, done = request.get("answers", {}), request.get("done", False)
    if not isinstance(given, dict) or not isinstance(done, bool):
        raise ExpertShellError("`answers` must be an object, and `done` true or false", _SHAPE)
    if not all(map(_is_flat, given.values())):
        raise ExpertShellError("an answer may be a list or an object, but not hold another", _SHAPE)
    try:
        answers = served.parsed(given)
        _check_are_questions(served, answers)
        consultation = served.consultation(answers, done, checked=True)
    except ExpertShellError as error:
        return _refuse_in_json(error, 422)
    question, running = consultation.question, consultation.agenda.running
    data = {"question": question and question_of(question, running)._asdict(), **result_data(running)}
    return _json(data | {"conflicts": [each._asdict() for each in running.conflicts]})


def _up_to_date(job: Callable[[Served, bytes], Response], served: Served, body: bytes) -> Response:
    return job(served.up_to_date(), body)


def application(workers: Workers, hosts: Sequence[str] | None, notify: Notify) -> Starlette:
    """Build the web application.

    `hosts` are the host names that it answers to, or None for any. `notify` is told of internal errors.
    """
    style = (_HERE / "style.css").read_bytes()

    def route(
        path: str,
        methods: list[str],
        job: Callable[[Served, bytes], Response],
        refuse: Callable[[ExpertShellError, int], Response],
    ) -> Route:
        async def endpoint(request: Request) -> Response:
            body = bytearray()
            try:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:
                        return refuse(
                            ExpertShellError(f"a request is at most {MAX_BODY_BYTES >> 20} MB"), 413
                        )
                return await workers.run(partial(_up_to_date, job), bytes(body))
            except ClientDisconnect:
                return Response(status_code=400)
            except ExpertShellError as error:
                return refuse(error, 400)
            except WorkerError as error:
                notify(f"A request failed: {error}")
                return refuse(ExpertShellError("the server failed; go back to keep your answers"), 500)

        return Route(path, endpoint, methods=methods)

    async def stylesheet(request: Request) -> Response:
        return Response(style, 200, _HEADERS | {"Cache-Control": "max-age=600"}, "text/css")

    return Starlette(
        routes=[
            route("/api", ["POST"], json_reply, _refuse_in_json),
            route("/", ["GET", "POST"], next_page, _refuse_in_text),
            route("/dialog", ["POST"], dialog_file, _refuse_in_text),
            Route("/style.css", stylesheet),
        ],
        middleware=[Middleware(TrustedHostMiddleware, hosts, www_redirect=False)],
    )

"""A loopback model provider that speaks Chat Completions, Responses and Messages, strictly.

In a test, use the `provider` fixture. As a process, which prints its base URL and counts at /stats:

    python -m tests.fakes.provider --latency 0.1 --tool-turns 10 --faults 429=0.05,500=0.02,cut=0.01
"""

import argparse
import asyncio
import json
import random
import re
import threading
from collections import Counter, deque

from aiohttp import web

from tests.fakes import provider_anthropic as anthropic
from tests.fakes import provider_openai as openai
from tests.fakes.provider_script import Call, Cut, Fail, Hang, Raw, Rejected, Request, Say, Tokens

__all__ = ["Call", "Cut", "Fail", "FakeProvider", "Hang", "Raw", "Request", "Say", "Tokens", "add_up"]

PROTOCOLS = {
    "/v1/chat/completions": (openai.read_chat, openai.write_chat, openai.error),
    "/v1/responses": (openai.read_responses, openai.write_responses, openai.error),
    "/v1/messages": (anthropic.read_messages, anthropic.write_messages, anthropic.error),
}
FAULTS = {
    "429": Fail(429, "Rate limit reached.", headers={"retry-after-ms": "50"}),
    "500": Fail(500),
    "cut": Cut(),
    "hang": Hang(),
}


def add_up(request):
    """The default model: it answers "What is 2 + 3?" with 5, and anything else with "done"."""
    found = re.search(r"(\d+) \+ (\d+)", request.prompt)
    return str(int(found[1]) + int(found[2])) if found else "done"


class FakeProvider:
    """Answers from `script`, and once that is used up, with `respond(request)`.

    A step is text, a dict or list (sent as JSON text), or a Call, Say, Fail, Raw, Cut or Hang.
    """

    def __init__(self, respond=add_up, *, latency=0.0, faults=None, seed=0, key=None, port=0, record=True):
        self.respond = respond
        self.latency = latency
        self.faults = faults or {}  # the chance of each of FAULTS
        self.key = key  # when set, any other key is refused, and echoed
        self.port = port
        self.requests = []
        self.rejected = []
        self.counts = Counter()  # requests, answered, in_flight, most_in_flight
        self._record = record
        self._random = random.Random(seed)
        self._script = deque()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def base_url(self):
        return f"{self.url}/v1"

    def script(self, *steps):
        self._script.extend(steps)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.add_routes([web.get("/stats", self._stats), *(web.post(path, self._serve) for path in PROTOCOLS)])
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def _stats(self, _):
        return web.json_response(self.counts)

    async def _serve(self, http):
        read, write, error = PROTOCOLS[http.path]
        self.counts.update(("requests", "in_flight"))
        self.counts["most_in_flight"] = max(self.counts["most_in_flight"], self.counts["in_flight"])
        try:
            request, step = self._decide(http, read, await http.read())
            if delay := self.latency + getattr(step, "delay", 0):
                await asyncio.sleep(delay)
            match step:
                case Say():
                    self.counts["answered"] += 1
                    return web.json_response(write(request, step))
                case Fail():
                    return web.json_response(error(step), status=step.status, headers=step.headers)
                case Raw():
                    body = step.body if isinstance(step.body, bytes) else json.dumps(step.body).encode()
                    return web.Response(body=body, status=step.status, content_type=step.content_type)
                case Cut():
                    response = web.StreamResponse(headers={"Content-Length": "1000"})
                    await response.prepare(http)
                    await response.write(b'{"id": ')
                    http.transport.close()
                    return response
                case Hang():
                    await asyncio.Event().wait()
            raise TypeError(f"{step!r} is not a step")
        finally:
            self.counts["in_flight"] -= 1

    def _decide(self, http, read, content):
        try:
            if re.search(rb"(?<!\\)\\ud[89a-f]", content, re.IGNORECASE):
                json.dumps(json.loads(content), ensure_ascii=False).encode()  # refuses a lone surrogate
            request = read(json.loads(content))
            if http.content_type != "application/json" or not request.model:
                raise Rejected("The request must be JSON, and name a model.")
        except (Rejected, LookupError, TypeError, ValueError, AttributeError) as problem:
            self.rejected.append(f"{type(problem).__name__}: {problem}")
            return None, Fail(400, self.rejected[-1], "invalid_request_error")
        if self._record:
            request.headers = {name.lower(): value for name, value in http.headers.items()}
            self.requests.append(request)
        key = http.headers.get("x-api-key") or http.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key is not None and key != self.key:
            return request, Fail(401, f"Incorrect API key provided: {key}.", "invalid_api_key")
        for name, chance in self.faults.items():
            if self._random.random() < chance:
                return request, FAULTS[name]
        return request, _as_step(self._script.popleft() if self._script else self.respond(request))


def _as_step(step):
    match step:
        case str():
            return Say(step)
        case dict() | list():
            return Say(json.dumps(step))
        case Call():
            return Say(calls=[step])
    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds a reply")
    parser.add_argument("--tool-turns", type=int, default=0, help="call the first tool this often")
    parser.add_argument("--tool-arguments", default="{}", help="JSON")
    parser.add_argument("--faults", default="", help="such as 429=0.05,500=0.02,cut=0.01,hang=0.001")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    def respond(request):
        if request.tools and request.turn <= args.tool_turns:
            return Call(request.tools[0], args.tool_arguments)
        return add_up(request)

    faults = {name: float(chance) for name, chance in re.findall(r"(\w+)=([\d.]+)", args.faults)}
    settings = {"latency": args.latency, "faults": faults, "seed": args.seed, "port": args.port}
    with FakeProvider(respond, record=False, **settings) as provider:
        print(provider.base_url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()

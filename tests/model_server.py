"""A loopback server that answers like OpenAI or Anthropic, and misbehaves on cue."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-tests"


def openai_reply(content, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return {"choices": [choice], "model": "served-1", "system_fingerprint": "fp_1"}


def anthropic_reply(content, stop="end_turn"):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop}


def failure(status, message="no", headers=None, **error):
    return status, {"error": {"message": message, **error}}, headers or {}


class ModelServer(ThreadingHTTPServer):
    """`script` holds the next replies; then `answer(body)` decides. A text is sent as a normal reply."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.bodies, self.headers = [], [], []
        self.answer = lambda body: f"Gladly. You asked: {body['messages'][-1]['content']}"
        self.closing = threading.Event()

    @property
    def prompts(self):
        return [body["messages"][-1]["content"] for body in self.bodies]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.bodies.append(body)
        self.server.headers.append(str(self.headers))
        reply = self.server.script.pop(0) if self.server.script else self.server.answer(body)
        if reply is None:
            self.server.closing.wait()
            return
        if isinstance(reply, str):
            reply = anthropic_reply(reply) if self.path.endswith("/messages") else openai_reply(reply)
        status, payload, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {
                "content-type": "application/json",
                "content-length": len(data),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(monkeypatch):
    """A running server. Both SDKs get dummy keys and its address, so that nothing can leave the machine."""
    server = ModelServer()
    for maker in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{maker}_API_KEY", KEY)
        monkeypatch.setenv(f"{maker}_BASE_URL", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pipelines.rollouts.runner.FIRST_WAIT", 0.001)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()

"""The loopback servers that several tests share. Each runs in threads of its own."""

import json
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    NO_PROXY="127.0.0.1",
)


@pytest.fixture
def anyio_backend():
    return "asyncio"


def openai_reply(text, stream):
    head = {"id": "1", "created": 0, "model": "fake"}
    choice = {"index": 0, "finish_reason": "stop"}
    message = {"role": "assistant", "content": text}
    if not stream:
        choices = [choice | {"message": message}]
        return json.dumps(head | {"object": "chat.completion", "choices": choices})
    chunk = head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def anthropic_reply(text, stream):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "fake", "usage": usage}
    if not stream:
        return json.dumps(message | {"content": [{"type": "text", "text": text}]})
    events = [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class Echo(BaseHTTPRequestHandler):
    """GET answers with the last part of the path. POST is a model that repeats its prompt."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.answer(self.path.rpartition("/")[2], "text/plain")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = anthropic_reply if self.path.endswith("/messages") else openai_reply
        stream = request.get("stream")
        body = reply(request["messages"][-1]["content"], stream)
        self.answer(body, "text/event-stream" if stream else "application/json")

    def answer(self, body, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        threading.Event().wait(0.01)  # So that the client waits for the body, too.
        self.wfile.write(body.encode())

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # The client left halfway.
            super().handle()

    def log_message(self, *args):
        pass


@pytest.fixture(scope="session")
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()

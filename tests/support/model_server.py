"""A scripted model behind the OpenAI chat protocol, on 127.0.0.1."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import famrun

MODEL = "openai-api/scripted/model"
FINISH = ("finish", {"claim": "unknown"})


def metrics(log):
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def summary(log, *names):
    """Some figures of a log's one summary."""
    [found] = famrun.summarise(famrun.read_results(log.location))
    return [getattr(found, name) for name in names]


def records(log):
    return [found.verdict.record for found in famrun.replay(log.location)]


def calls(*pairs, finish_reason="tool_calls"):
    """An answer that calls tools. Arguments given as text are sent as they are."""
    tool_calls = [
        {
            "id": f"call-{number}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for number, (name, a) in enumerate(pairs)
    ]
    return {
        "message": {"role": "assistant", "tool_calls": tool_calls},
        "finish_reason": finish_reason,
    }


def text(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content, **more}
    return {"message": message, "finish_reason": finish_reason}


def heard(request):
    """The facts in the prompt, and every observation so far."""
    prompt = request["messages"][0]["content"].splitlines()
    facts, first = (json.loads(line) for line in prompt if line.startswith("{"))
    results = [json.loads(m["content"]) for m in request["messages"] if m["role"] == "tool"]
    return facts, [first, *(result["observation"] for result in results)]


def playing(make_policy):
    """A script that answers as the policy which `make_policy(facts)` gives."""

    def script(request):
        facts, (first, *later) = heard(request)
        moves = make_policy(facts).play(facts, first)
        action = next(moves)
        for observation in later:
            action = moves.send(observation)
        return calls((action.tool, action.args))

    return script


def in_turn(*answers):
    """A script that gives its nth answer to the nth request of each conversation."""
    return lambda request: answers[sum(m["role"] == "assistant" for m in request["messages"])]


@contextlib.contextmanager
def model_server():
    """`server.script(request)` gives a choice or a status. `server.bodies` are the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.bodies.append(body)
            choice = server.script(json.loads(body))
            failed = isinstance(choice, int)
            usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
            answer = {"error": {"message": "scripted failure", "type": "server_error"}}
            if not failed:
                answer = {"id": "x", "object": "chat.completion", "created": 0, "model": "scripted"}
                answer |= {"choices": [{"index": 0, **choice}], "usage": usage}
            data = json.dumps(answer).encode()
            self.send_response(choice if failed else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *args):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

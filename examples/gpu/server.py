"""A chat server round a recurrent network of random weights, batched on one GPU.

Its replies are nonsense. It is here to show a GPU at work behind a measurement.
"""

import json
import queue
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch

WIDTH = 4096
LETTERS = "abcdefghijklmnopqrstuvwxyz "


@dataclass
class Request:
    token: int
    left: int
    state: torch.Tensor
    out: "queue.Queue[int]" = field(default_factory=queue.Queue)


waiting: "queue.Queue[Request]" = queue.Queue()


@torch.no_grad()
def decode(ready: threading.Event) -> None:
    """Advances every open request by one token, for ever."""
    torch.manual_seed(0)
    embed = torch.nn.Embedding(len(LETTERS), WIDTH, device="cuda")
    cell = torch.nn.GRUCell(WIDTH, WIDTH, device="cuda")
    head = torch.nn.Linear(WIDTH, len(LETTERS), device="cuda")
    ready.set()
    batch: list[Request] = []
    while True:
        while not batch or not waiting.empty():
            batch.append(waiting.get())
        tokens = torch.tensor([r.token for r in batch], device="cuda")
        states = cell(embed(tokens), torch.stack([r.state for r in batch]))
        for r, state, token in zip(batch, states, head(states).argmax(1).tolist(), strict=True):
            r.token, r.state, r.left = token, state, r.left - 1
            r.out.put(token)
        batch = [r for r in batch if r.left > 0]


class Handler(BaseHTTPRequestHandler):
    def begin(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def event(self, data: str) -> None:
        self.wfile.write(f"data: {data}\n\n".encode())

    def do_GET(self) -> None:
        if self.path not in ("/health", "/v1/models"):
            self.send_error(404)
            return
        self.begin("application/json")
        self.wfile.write(json.dumps({"data": [{"id": "random-gru"}]}).encode())

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            self.send_error(404)
            return
        prompt: str = body["messages"][-1]["content"]
        count: int = body.get("max_tokens", 64)
        request = Request(sum(prompt.encode()) % len(LETTERS), count, torch.zeros(WIDTH, device="cuda"))
        waiting.put(request)
        self.begin("text/event-stream")
        for _ in range(count):
            self.event(json.dumps({"choices": [{"delta": {"content": LETTERS[request.out.get()]}}]}))
        usage = {"prompt_tokens": len(prompt), "completion_tokens": count}
        self.event(json.dumps({"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage}))
        self.event("[DONE]")


if __name__ == "__main__":
    torch.cuda.init()
    loaded = threading.Event()
    threading.Thread(target=decode, args=(loaded,), daemon=True).start()
    loaded.wait()
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()

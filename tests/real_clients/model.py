"""A scripted model on loopback. It records each request and answers "OK." in the asker's API."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8391  # Every run has a network of its own, so the port is always free.
URL = f"http://127.0.0.1:{PORT}"
ANSWER = "OK."


def serve():
    """Starts the model and returns the list that its requests are appended to."""
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.bodies = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.bodies


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def anthropic_message(body):
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [{"type": "text", "text": ANSWER}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 1200, "output_tokens": 4},
    }


def anthropic_events(body):
    opening = {**anthropic_message(body), "content": [], "stop_reason": None}
    ending = {"stop_reason": "end_turn", "stop_sequence": None}
    return [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": ANSWER},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 4}},
        {"type": "message_stop"},
    ]


def responses_events(body):
    if any(item.get("type") == "compaction_trigger" for item in body["input"]):
        item = {"type": "compaction", "id": new_id("cmp"), "encrypted_content": "c3VtbWFyeQ=="}
    else:
        content = [{"type": "output_text", "text": ANSWER}]
        item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
    response = {"id": new_id("resp")}
    usage = {"input_tokens": 1200, "output_tokens": 4, "total_tokens": 1204}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def chat_chunks():
    choices = [
        {"delta": {"role": "assistant", "content": ANSWER}},
        {"delta": {}, "finish_reason": "stop"},
    ]
    usual = {"id": new_id("chat"), "object": "chat.completion.chunk", "model": "scripted"}
    return [{**usual, "choices": [{"index": 0, **choice}]} for choice in choices]


def gemini_answer():
    content = {"role": "model", "parts": [{"text": ANSWER}]}
    return {"candidates": [{"content": content, "finishReason": "STOP"}]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        # 426 makes Codex give up on WebSocket at once.
        self.send_json({"error": "not served"}, 426 if self.headers.get("upgrade") else 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if path.endswith("/count_tokens"):
            self.send_json({"input_tokens": 1200})
            return
        self.server.bodies.append(body)
        if path.endswith("/responses"):
            self.send_events(responses_events(body))
        elif path.endswith("/messages") and body.get("stream"):
            self.send_events(anthropic_events(body))
        elif path.endswith("/messages"):
            self.send_json(anthropic_message(body))
        elif path.endswith("/chat/completions"):
            self.send_data(*map(json.dumps, chat_chunks()), "[DONE]")
        elif path.endswith(":streamGenerateContent"):
            self.send_data(json.dumps(gemini_answer()))
        elif path.endswith(":generateContent"):
            self.send_json(gemini_answer())
        else:
            self.send_json({"error": "not served"}, 404)

    def send_data(self, *texts):
        self.send(200, "text/event-stream", "".join(f"data: {text}\n\n" for text in texts))

    def send_events(self, events):
        lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.send(200, "text/event-stream", "".join(lines))

    def send_json(self, value, status=200):
        self.send(status, "application/json", json.dumps(value))

    def send(self, status, content_type, text):
        payload = text.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        """Requests are recorded, not logged."""

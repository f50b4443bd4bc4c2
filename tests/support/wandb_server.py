"""As much of W&B's service as its real client needs to upload a run, on loopback."""

import gzip
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        request, server = json.loads(body), self.server
        if not self.path.endswith("/file_stream"):
            data = self.query(request["query"], request.get("variables"))
            return self.answer(200, {"data": data})
        run = self.path.split("/")[-2]
        if status := server.refusals.get(run, server.refusals.get("*")):
            return self.answer(status, {})
        server.streams[run].append(request)
        return self.answer(200, {"exitcode": None, "limits": {}})

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.answer(200, {})

    def query(self, text, variables):
        if "upsertBucket" in text:
            project = {"id": "p", "name": "pcbench", "entity": {"id": "e", "name": "me"}}
            run = variables.get("name") or variables["id"]
            return {"upsertBucket": {"bucket": {"id": run, "name": run, "project": project}}}
        if "createRunFiles" in text:
            url = f"{self.server.url}/upload"
            files = [{"name": name, "uploadUrl": url} for name in variables["files"]]
            return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        if "viewer" in text:
            return {"viewer": {"id": "u", "entity": "me", "username": "me"}}
        return {}

    def answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def wandb_server():
    """`streams` has what each run sent. `refusals` maps a run's id, or *, to an HTTP status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.streams, server.refusals = defaultdict(list), {}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()

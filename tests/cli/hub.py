"""A stand-in for the Hugging Face Hub, which follows its documented behaviour."""

import contextlib
import hashlib
import http.server
import json
import threading
from typing import NamedTuple
from urllib.parse import parse_qs, quote, unquote, urlsplit


class Request(NamedTuple):
    target: str
    headers: object


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes = b""
    stall: bool = False  # whether the connection stays open after the body


@contextlib.contextmanager
def serving(answer, tls=None):
    """Serves `answer(Request) -> Reply` on loopback, and yields the address."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body, stall = answer(Request(self.path, self.headers))
            with contextlib.suppress(OSError):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)
                    self.wfile.flush()
                    if stall:
                        # Until the client hangs up.
                        self.rfile.read(1)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def content_hash(path):
    with path.open("rb") as file:
        return hashlib.sha256(b"%d" % path.stat().st_size + file.read(1 << 24)).hexdigest()


class Hub:
    """Serves one repository. Each revision is a folder, and weights redirect to a CDN."""

    def __init__(self, root):
        self.root = root
        self.repository = "org/model"
        self.main = root / "main"
        self.page_size = 1000
        self.token = None
        self.gated = False
        self.honours_range = True
        self.interrupt = lambda request: None  # may give the reply instead
        self.requests, self.cdn_requests = [], []
        self.sent = 0
        self.url = self.cdn_url = None

    @contextlib.contextmanager
    def running(self, tls=None):
        with serving(self.answer, tls) as self.url, serving(self.answer_cdn) as self.cdn_url:
            yield self

    def answer(self, request):
        self.requests.append(request)
        if reply := self.interrupt(request):
            return reply
        url = urlsplit(request.target)
        is_api = url.path.startswith("/api/models/")
        owner, name, _, revision, *rest = url.path.removeprefix("/api/models")[1:].split("/")
        admitted = not self.token or request.headers["Authorization"] == f"Bearer {self.token}"
        if (owner, name) == ("old", "name"):
            return Reply(307, {"Location": request.target.replace("old/name", "org/model")})
        if f"{owner}/{name}" != self.repository or not (admitted or self.gated):
            status = 404 if admitted and request.headers["Authorization"] else 401
            return Reply(status, {"X-Error-Code": "RepoNotFound"})
        folder = self.root / unquote(revision)
        if not folder.is_dir():
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        if is_api:
            return self.page(folder, url)
        if not admitted:
            return Reply(401, {"X-Error-Code": "GatedRepo"})
        path = folder / unquote("/".join(rest))
        if path.suffix == ".json":
            return Reply(200, {}, path.read_bytes())
        place = quote(str(path.relative_to(self.root)))
        return Reply(302, {"Location": f"{self.cdn_url}/{place}?Signature=secret"})

    def page(self, folder, url):
        first = int(parse_qs(url.query).get("cursor", [0])[0])
        paths = sorted(folder.rglob("*") if "recursive=true" in url.query else folder.iterdir())
        entries = []
        for path in paths[first : first + self.page_size]:
            entry = {"type": "directory", "size": 0, "path": str(path.relative_to(folder))}
            if path.is_file():
                stored = {"oid": content_hash(path), "size": path.stat().st_size}
                entry |= stored | {"type": "file"}
                entry |= {} if path.suffix == ".json" else {"oid": "0" * 40, "lfs": stored}
            entries.append(entry)
        after = first + self.page_size
        link = f'<{self.url}{url.path}?recursive=true&cursor={after}>; rel="next"'
        return Reply(
            200, {"Link": link} if after < len(paths) else {}, json.dumps(entries).encode()
        )

    def answer_cdn(self, request):
        self.cdn_requests.append(request)
        if reply := self.interrupt(request):
            return reply
        path = self.root / unquote(urlsplit(request.target).path[1:])
        size = path.stat().st_size
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        with path.open("rb") as file:
            if not self.honours_range:
                # A client that read on to the end would find this reply broken off.
                return Reply(200, {"Content-Length": size}, file.read(1 << 24))
            file.seek(first)
            body = file.read(last + 1 - first)
        self.sent += len(body)
        return Reply(206, {"Content-Range": f"bytes {first}-{first + len(body) - 1}/{size}"}, body)

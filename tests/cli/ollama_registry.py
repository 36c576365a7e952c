"""A stand-in for Ollama's registry.

It answers the requests of Ollama's server/images.go and server/download.go, and the real Ollama
pulls from it in test_ollama_itself.py.
"""

import contextlib
import hashlib
import json
import re

from cli.hub import Reply, serving

MANIFEST_TYPE = "application/vnd.docker.distribution.manifest.v2+json"
NOT_FOUND = Reply(404, {}, b'{"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}')


class Registry:
    def __init__(self):
        self.manifests, self.blobs = {}, {}
        self.interrupt = lambda request: None  # may give the reply instead
        self.requests = []
        self.sent = 0
        self.url = self.cdn_url = None

    def add(self, name, **layers):
        """`name` is NAMESPACE/MODEL:TAG, and each layer is given as its bytes."""
        config = self.describe("application/vnd.docker.container.image.v1+json", b"{}")
        described = [
            self.describe(f"application/vnd.ollama.image.{kind}", content)
            for kind, content in layers.items()
        ]
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config}
        self.manifests[name] = json.dumps(manifest | {"layers": described}).encode()

    def describe(self, media_type, content):
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        self.blobs[digest] = content
        return {"mediaType": media_type, "digest": digest, "size": len(content)}

    @contextlib.contextmanager
    def running(self):
        with serving(self.answer) as self.url, serving(self.answer_cdn) as cdn_url:
            # Ollama takes the first redirect to another host's name as the blob's address.
            self.cdn_url = cdn_url.replace("127.0.0.1", "localhost")
            yield self

    def answer(self, request):
        self.requests.append(request)
        if reply := self.interrupt(request):
            return reply
        match = re.fullmatch(r"/v2/([^/]+/[^/]+)/(manifests|blobs)/([^/]+)", request.target)
        if not match:
            return NOT_FOUND
        repository, kind, last = match.groups()
        if kind == "blobs":
            found = last in self.blobs
            return Reply(307, {"Location": f"{self.cdn_url}/{last}"}) if found else NOT_FOUND
        manifest = self.manifests.get(f"{repository}:{last}")
        if not manifest or MANIFEST_TYPE not in request.headers.get("Accept", ""):
            return NOT_FOUND
        return Reply(200, {"Content-Type": MANIFEST_TYPE}, manifest)

    def answer_cdn(self, request):
        self.requests.append(request)
        content = self.blobs[request.target[1:]]
        if "Range" not in request.headers:
            self.sent += len(content)
            return Reply(200, {}, content)
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        piece = content[first : last + 1]
        self.sent += len(piece)
        place = f"bytes {first}-{first + len(piece) - 1}/{len(content)}"
        return Reply(206, {"Content-Range": place}, piece)

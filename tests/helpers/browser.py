"""Opens a page in headless Chromium, on loopback, and asks it a question in JavaScript."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
# The page allows no script of its own, so the question is asked from a frame around it.
FRAME = """<!doctype html><link rel="icon" href="data:,"><output></output>
<script>
function ask(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector("output").textContent = JSON.stringify((() => { QUESTION })());
}
</script>
<iframe src="/page" width="WIDTH" height="900" onload="ask(this)"></iframe>"""


@dataclass
class Visit:
    answer: object
    loaded: list[str]
    """What the page asked the server for."""


def visit(user, page, question, *, width=1200, dark=False):
    """`question` is a function's body, which can use `page` and `all(selector)`."""
    files = {"/": FRAME.replace("WIDTH", str(width)).replace("QUESTION", question), "/page": page}
    loaded = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in files:
                loaded.append(self.path)
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(files.get(self.path, "").encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            scheme = f"--blink-settings=preferredColorScheme={int(not dark)}"
            document = rendered(user, f"http://127.0.0.1:{server.server_port}/", scheme)
        finally:
            server.shutdown()
    answer = re.search("<output>(.+?)</output>", document, re.DOTALL)
    assert answer, document
    return Visit(json.loads(html.unescape(answer[1])), loaded)


def rendered(user, url, *flags):
    """The page's HTML after its scripts have run."""
    argv = [
        shutil.which("chromium"),
        *FLAGS,
        *flags,
        f"--user-data-dir={user.root / 'chromium'}",
        "--dump-dom",
        url,
    ]
    # Chromium puts a socket in TMPDIR, and the test's own has too long a path for one.
    env = {name: value for name, value in user.env.items() if name != "TMPDIR"}
    done = subprocess.run(argv, env=env, capture_output=True, encoding="utf-8", timeout=90)
    assert done.stdout, done.stderr
    return done.stdout

"""What the container backend costs: to start, for each segment, and for traffic through its relay.

Run from the checkout, with an engine and CCR_IMAGE:  python -m tests.bench.relay
"""

import json
import statistics
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from containers.gateway import GatewayConfig, Provider, parse_host_rule
from executor.agent.scripted import ScriptedModel
from tests.helpers.backend_rig import Rig

MEGABYTES, LEAST_SPEED = 200, 50
CLIENT = """
import http.client, json, statistics, subprocess, sys, time
gateway = http.client.HTTPConnection(sys.argv[1][len("http://"):])
request = json.dumps({"stream": True, "messages": [{"role": "user", "content": "Hello"}]})
def round_trip():
    began = time.perf_counter()
    gateway.request("POST", "/v1/messages", request, {"x-api-key": sys.argv[2]})
    assert b"message_stop" in gateway.getresponse().read()
    return (time.perf_counter() - began) * 1000
idle, busy = [round_trip() for _ in range(200)], []
curl = subprocess.Popen(["curl", "-sf", "-o/dev/null", "-w%{speed_download}", sys.argv[3]], stdout=-1)
while curl.poll() is None:
    busy.append(round_trip())
    time.sleep(0.02)
speed = float(curl.stdout.read()) / 1e6
print(json.dumps([speed, statistics.median(idle), statistics.median(busy), max(busy)]))
"""


class Download(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-length", str(MEGABYTES * 10**6))
        self.end_headers()
        for _ in range(MEGABYTES):
            self.wfile.write(bytes(10**6))

    def log_message(self, *_):
        pass


def overhead(name, root):
    rig, marks = Rig(name, root), [time.perf_counter()]
    with rig.prepared():
        marks.append(time.perf_counter())
        for _ in range(3):
            assert rig.run("exit 0").code == 0
        marks.append(time.perf_counter())
    marks.append(time.perf_counter())
    return [marks[step + 1] - marks[step] for step in range(3)]


def traffic(root):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Download) as server,
        ScriptedModel() as model,
        Rig("container", root).prepared() as rig,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        provider = Provider(model.url, {"x-api-key": model.key})
        with rig.segment(GatewayConfig(provider=provider, hosts=[parse_host_rule(address)])) as environment:
            done = rig.finish(
                [*rig.python(CLIENT), environment.gateway_url, rig.gateway.placeholder, f"http://{address}/"]
            )
        server.shutdown()
    return json.loads(done.stdout)


def medians(rounds):
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for name in ("worktree", "container"):
            start, segments, end = medians(overhead(name, root) for _ in range(7))
            print(f"{name}: prepare {start:.2f} s, three empty segments {segments:.2f} s, close {end:.2f} s")
        speed, idle, busy, worst = medians(traffic(root) for _ in range(3))
    print(f"{MEGABYTES} MB through the proxy: {speed:.0f} MB/s")
    print(
        f"a streamed answer: {idle:.1f} ms alone; {busy:.1f} ms beside the download, at worst {worst:.0f} ms"
    )
    return int(speed < LEAST_SPEED)


if __name__ == "__main__":
    sys.exit(main())

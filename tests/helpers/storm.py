"""A provider in trouble on a third of its requests, and a chain that must come through it."""

import random
import socket
import threading
from contextlib import suppress

from executor.agent.scripted import BreakOff, Fail, Say, ScriptedModel
from tests.helpers.steps import check
from tests.helpers.support import KEY, bash, verdict

SILENCE_MS = 400
SCRIPTS = {
    "<plan>": [Say("The plan.")],
    "<work>": [bash(f"echo {number} >> log.txt") for number in range(4)],
    "<review>": [verdict("pass")],
}
SEGMENTS = (
    {"name": "plan"},
    {"name": "work", "prompt": "<work> {{prev.output}}", "allow_tools": ["Bash"]},
    check("test $(wc -l < log.txt) = 4"),
    {"name": "review", "review": True},
)


class Stormy(ScriptedModel):
    """With no seed it is calm. Its script follows the tool calls so far, as a model would after a wait."""

    def __init__(self, seed):
        super().__init__(SCRIPTS, KEY)
        self.faults, self._random = [], None if seed is None else random.Random(seed)
        self._server.RequestHandlerClass = type(
            "Closing", (self._server.RequestHandlerClass,), {"handle": _one_request}
        )

    def answer(self, request):
        steps = next(steps for key, steps in SCRIPTS.items() if key in request.prompt)
        done = len(request.results)
        calm = steps[done] if done < len(steps) else Say("Done.")
        if not self._random or self._random.random() >= 1 / 3:
            return calm
        self.faults.append(fault := self._random.choice([529, 429, 502, "cut", "stall", "refuse"]))
        if fault == "refuse":
            self._refuse_connections(0.7)
            return Fail(502, "Going down.")
        if fault in ("cut", "stall"):
            return BreakOff(calm, self._random.randint(1, 5), 60 if fault == "stall" else 0)
        return Fail(fault, "Trouble.", {"retry-after": "1"} if fault == 429 else {})

    def _refuse_connections(self, seconds):
        listener = self._server.socket
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RD)
        threading.Timer(seconds, _listen_again, [listener, self._server.server_address]).start()


def _listen_again(listener, address):
    with suppress(OSError):  # A port that the system chose is given up with the listening.
        listener.bind(address)
    with suppress(OSError):
        listener.listen()


def _one_request(handler):
    with suppress(ConnectionError):
        handler.handle_one_request()


def weather(driver, seed):
    """Returns the run, the tree of main after it, and the faults that it met."""
    with Stormy(seed) as model:
        env = {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_AUTH_TOKEN": KEY,
            "CLAUDE_STREAM_IDLE_TIMEOUT_MS": SILENCE_MS,
        }
        driver.user.profile("scripted", model.url, env=env)
        run = driver.run(*SEGMENTS, env={"CCR_LONG_WAIT": "2s"})
    return run, driver.git("rev-parse", "main^{tree}"), model.faults

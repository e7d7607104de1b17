"""Chains through providers that are not ours. It fails if one does not merge, or if the costs differ.

Run from the checkout, with an engine and CCR_IMAGE, and with loopback as the only network:

    python -m tests.bench.providers litellm PROGRAM         from `pip install 'litellm[proxy]'`
    python -m tests.bench.providers llama PROGRAM MODEL     llama-server, and a chat model as GGUF
"""

import json
import math
import secrets
import socket
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.helpers.driver import Driver
from tests.helpers.servers import Server
from tests.helpers.steps import check, sh
from tests.helpers.support import User, wait_until, write_files

PRICES, CALLS = {"input": 0.4, "output": 1.6, "cache_read": 0.1}, 8
SPENDING = """
from litellm.integrations.custom_logger import CustomLogger

class Spending(CustomLogger):
    async def async_log_success_event(self, kwargs, *_, **__):
        with open("spent.txt", "a") as file:
            print(kwargs["response_cost"], file=file)

logger = Spending()
"""


@contextmanager
def serving(user, argv, health, **env):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url, argv = f"http://127.0.0.1:{port}", [*argv, "--host", "127.0.0.1", "--port", str(port)]

    def is_up():
        assert server.poll() is None, (user.root / "server.log").read_text()
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + health),
        ):
            return True

    with (
        open(user.root / "server.log", "wb") as log,
        subprocess.Popen(argv, cwd=user.root, env=user.env | env, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(is_up, 180)
            yield url
        finally:
            server.terminate()


def answer_as_openai(handler):
    """Asks for CALLS shell calls, one a turn, and then ends."""
    if handler.command != "POST":
        handler.server.requests.pop()
        handler.reply(404, b"{}")
        return
    sent = json.loads(handler.server.requests[-1].body)
    turn = sum(message["role"] == "tool" for message in sent["messages"])
    function = {"name": "Bash", "arguments": json.dumps({"command": f"echo {turn} >> work.txt"})}
    call = {"tool_calls": [{"index": 0, "id": f"call_{turn}", "type": "function", "function": function}]}
    delta, reason = (call, "tool_calls") if turn < CALLS else ({"content": "Done."}, "stop")
    usage = {"prompt_tokens": 5000 + 137 * turn, "completion_tokens": 41 + turn}
    usage |= {"total_tokens": sum(usage.values()), "prompt_tokens_details": {"cached_tokens": 400 * turn}}
    handler.start_stream()
    for part in (
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
        {"choices": [], "usage": usage},
    ):
        chunk = {
            "id": f"chat-{turn}",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "mock",
            **part,
        }
        handler.chunk(f"data: {json.dumps(chunk)}\n\n".encode())
    handler.chunk(b"data: [DONE]\n\n")
    handler.chunk(b"")


def litellm(user, driver, program):
    work, tests = {"name": "work", "allow_tools": ["Bash"]}, check("test -s work.txt")
    with Server(answer_as_openai) as model:
        route = {"model": "hosted_vllm/mock", "api_base": f"{model.url}/v1", "api_key": "none"}
        names = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
        route |= {name: price / 1e6 for name, price in zip(names, PRICES.values(), strict=True)}
        config = {
            "model_list": [{"model_name": "mock", "litellm_params": route}],
            "litellm_settings": {"callbacks": "spending.logger", "drop_params": True},
        }
        write_files(user.root, {"litellm.yaml": json.dumps(config), "spending.py": SPENDING, "spent.txt": ""})

        def spent():
            lines = (user.root / "spent.txt").read_text().split()
            return len(lines) == len(model.requests) and list(map(float, lines))

        argv = [program, "--config", "litellm.yaml"]
        env = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": f"sk-{secrets.token_hex(32)}"}
        with serving(user, argv, "/health/liveliness", **env) as url:
            user.profile("scripted", url, env["LITELLM_MASTER_KEY"], model="mock", prices=PRICES)
            run, costs = driver.run(work, tests).ended(0, "passed"), wait_until(spent)
            print(f"{len(costs)} requests cost ${run.cost_usd:.7f} by ccr, and ${sum(costs):.7f} by LiteLLM.")
            cap = run.cost_usd / 2
            driver.run(work, tests, max_cost_usd=cap).ended(1, "limit")
            capped = wait_until(spent)[len(costs) :]
            print(f"Under a cap of ${cap:.7f}, it spent ${sum(capped[:-1]):.7f} and then ${sum(capped):.7f}.")
    return math.isclose(run.cost_usd, sum(costs), abs_tol=1e-6) and sum(capped[:-1]) < cap


def llama(user, driver, program, weights):
    """So small a model cannot use tools, and a grammar must end its answer."""
    argv = [
        program,
        "--model",
        weights,
        "--jinja",
        "--ctx-size",
        "8192",
        "--grammar",
        'root ::= [A-Za-z ]{5,40} "."',
    ]
    with serving(user, argv, "/health") as url:
        user.profile("scripted", url, model="local", prices={"input": 0, "output": 0})
        greet = {"name": "greet", "prompt": "Say hello.", "allow_tools": []}
        run = driver.run(greet, sh("touch done"), max_cost_usd=0.001).ended(0, "passed")
    print(f"It answered {run.answer!r}, with {run.segments[0]['tokens']}, for ${run.cost_usd}.")
    return bool(run.answer) and run.segments[0]["tokens"]["output"] > 0 and run.cost_usd == 0


def main(provider, *paths):
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder).resolve())
        trial = {"litellm": litellm, "llama": llama}[provider]
        return int(not trial(user, Driver(user, user.repo(), "container"), *paths))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

import json
from contextlib import closing

from executor.agent.scripted import Say
from tests.helpers.profile_homes import database, insert, open_cc_switch, save, settings
from tests.helpers.support import WINDOWS, bash, read, verdict, write, write_files

CHAIN = """\
name: 规划-实现-审查
isolate: true
segments:
  - name: 规划
    profile: 强
    prompt: |
      为这个需求写一份计划：{{ input }}
    allow_tools: [Read, Glob, Grep]
  - name: 实现
    profile: DEEP
    prompt: "照此实现：{{prev.output}}"
    allow_tools: [Read, Write, Edit, Bash]
    deny_commands: [npm publish]
  - name: 审查
    profile: .
    prompt: 审查这些改动。
    allow_tools: [Read, Bash]
    review: true
    optional: true
"""


def test_a_cc_run_users_home_and_chain_run_and_merge_unchanged(user, model, backend_name):
    repo = user.repo()
    write_files(user.root, {"旧.chain.yaml": "\ufeff" + CHAIN.replace("\n", "\r\n")})
    save(user, "profiles/deepseek.json", {"model": "cheap", "args": ["--unused"], **settings(model.url)})
    save(user, "overlay.json", {"default": "cc-switch:Kimi K2", "aliases": {"强": "Kimi K2"}})
    judge = verdict("pass") if WINDOWS else bash("echo pass > .ccr-chain/verdict")
    model.scripts = {
        "写一份计划：加个问候": [Say("新建 问候.txt")],
        "照此实现：新建 问候.txt": [write("问候.txt", "你好\n")],
        "审查这些改动": [read("问候.txt"), judge],
    }
    with closing(open_cc_switch(database(user), "wal")) as switch:
        insert(
            switch, "Kimi K2", settings(model.url, ANTHROPIC_MODEL="strong", API_TIMEOUT_MS=60000), current=1
        )
        options = ["--input", "加个问候", "--auto", "--json", "--backend", backend_name]
        done = user.ccr("chain", user.root / "旧.chain.yaml", *options, cwd=repo, check=True)
    assert json.loads(done.stdout)["status"] == "merged"
    assert (repo / "问候.txt").read_text(encoding="utf-8") == "你好\n"
    first_turns = [request.body["model"] for request in model.requests if request.step == 0]
    assert first_turns == ["strong", "cheap", "strong"]

"""No hook that git's configuration sets runs in ccr's git, and the scripts that it names are sensitive.

Each hook only creates a marker file.
"""

import json
import os

import pytest

from executor.workspace.git.command import git_version
from tests.helpers.steps import run_while, script, sh, unguarded
from tests.helpers.support import write_files

pytestmark = [pytest.mark.posix, pytest.mark.every_backend]
config_hooks = pytest.mark.skipif(git_version() < (2, 54), reason="needs git 2.54 or later")

EVENTS = ("reference-transaction", "post-index-change", "post-checkout", "post-merge", "pre-auto-gc")


@pytest.fixture
def marker(user):
    return user.root / "marker"


def hook(section, command):
    """A hook on every event. Those that are only named after an event keep git from turning the event off."""
    events = "".join(f"event = {event}\n" for event in EVENTS)
    namesakes = "".join(f'[hook "{event}"]\ncommand = true\n' for event in EVENTS)
    return f"[{section}]\ncommand = {json.dumps(command)}\n{events}{namesakes}"


def append(file, text):
    with open(file, "ab") as opened:
        opened.write(os.fsencode(text))


def springs(user, marker, repo, *args, env=None):
    assert not marker.exists()
    user.run("git", *(args or ("branch", "probe")), cwd=repo, env=env, check=True)
    return marker.exists()


@config_hooks
def test_a_script_that_a_segment_rewrote_is_not_run_and_holds_the_merge(both, user, repo, marker):
    script(repo / "scripts/check.sh", "true")
    user.commit(repo, {})
    append(repo / ".git/config", hook('hook "check"', "./scripts/check.sh"))
    run = both.run(sh(f"echo 'touch {marker}' >> scripts/check.sh")).ended(4, "sensitive")
    assert "scripts/check.sh" in run.message
    both.ccr("runs", "merge", run.id, "--yes", check=True)
    assert springs(user, marker, repo)


@config_hooks
@pytest.mark.parametrize("scope", ["system", "global", "worktree", "include", "environment"])
def test_no_hook_runs_from_any_scope_under_any_name(host, user, repo, marker, scope):
    names = ("a.b c", "Up=per", "é\udcff", "", r"q\"uo\\te", "event")
    sections = ["hook", "hook.old", *(f'hook "{name}"' for name in names)]
    text, env, file = "".join(hook(each, f"touch {marker} #") for each in sections), {}, user.root / "hooks"
    if scope == "system":
        env = {"GIT_CONFIG_NOSYSTEM": "0", "GIT_CONFIG_SYSTEM": str(file)}
    elif scope == "global":
        file = user.home / ".gitconfig"
    elif scope == "worktree":
        host.git("config", "extensions.worktreeConfig", "true")
        file = repo / ".git/config.worktree"
    elif scope == "include":
        host.git("config", "include.path", "../../hooks")
    else:
        settings = {
            "include.path": str(file),
            "hook.e.event": EVENTS[0],
            "hook.e.command": f"touch {marker} #",
        }
        env = {"GIT_CONFIG_COUNT": "3"}
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    append(file, text)
    host.run(sh("echo a > a"), env=env).ended(0, "passed")
    assert springs(user, marker, repo, env=env)


@config_hooks
@pytest.mark.parametrize("condition", ["gitdir:**/worktrees/**", "onbranch:ccr/**"])
def test_no_hook_runs_from_an_include_that_applies_only_in_the_new_worktree(
    host, user, repo, marker, condition
):
    include = f'[includeIf "{condition}"]\npath = {{}}\n'
    append(user.home / ".gitconfig", include.format("~/outer") + '[includeIf "onbranch:no"]\npath = broken\n')
    files = {"outer": include.format("inner"), "inner": hook('hook "h"', f"touch {marker} #"), "broken": "["}
    write_files(user.home, files)
    host.run(sh("echo a > a")).ended(0, "passed")
    assert springs(user, marker, repo, "worktree", "add", "-b", "ccr/probe", user.root / "probe")


@config_hooks
def test_no_hook_runs_that_the_user_adds_during_the_run(host, user, repo, marker):
    text = hook('hook "late"', f"touch {marker} #")
    run_while(host, "echo a > a", lambda: append(repo / ".git/config", text)).ended(0, "passed")
    assert springs(user, marker, repo)


@config_hooks
def test_no_hook_of_a_submodule_runs(host, user, repo, marker):
    library = user.repo({"inner": "inner\n"}, "library")
    host.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "library")
    user.commit(repo, {})
    append(repo / ".git/modules/library/config", hook('hook "inner"', f"touch {marker} #"))
    host.run(sh("cp library/inner a")).ended(0, "passed")
    assert springs(user, marker, repo / "library")


@config_hooks
def test_no_hook_runs_in_a_git_that_a_filter_starts(host, user, repo, marker):
    for role in ("clean", "smudge"):
        host.git("config", f"filter.logs.{role}", "git update-ref refs/seen/$$ HEAD; cat")
    user.commit(repo, {".gitattributes": "*.x filter=logs\n"})
    append(repo / ".git/config", hook('hook "h"', f"touch {marker} #"))
    host.run(sh("echo a > a.x")).ended(0, "passed")
    assert host.git("for-each-ref", "refs/seen")
    assert springs(user, marker, repo, "hash-object", "a.x")


@config_hooks
@pytest.mark.docker
def test_no_hook_runs_in_a_clone_or_for_its_source(boxed, user, repo, marker):
    write_files(user.home, {"hooks": hook('hook "h"', f"touch {marker} #")})
    include = f'[includeIf "gitdir:{user.ccr_home}/"]\npath = hooks\n'
    append(user.home / ".gitconfig", f'{include}[uploadpack]\npackObjectsHook = "touch {marker};"\n')
    boxed.run(sh("echo a > a"), args=["--untrusted"]).ended(0, "requested")
    assert springs(user, marker, repo, "clone", "--no-local", repo, user.root / "probe")
    marker.unlink()
    assert springs(user, marker, repo, "clone", repo, user.ccr_home / "probe")


# Each command, with the file that it would run. Only the first exists when the run starts.
COMMANDS = {
    "sh old/x.sh": "old/x.sh",
    "sh s1/x.sh": "s1/x.sh",
    './x2 "$@"': "x2",
    "$(git rev-parse --show-toplevel)/x3": "x3",
    '"$(git rev-parse --show-toplevel)"/s4/x --fast': "s4/x",
    "`git rev-parse --show-cdup`x5": "x5",
    "sh x6": "x6",
    "true&&./x7;exit": "x7",
    "cd s8 && ./x": "s8/x",
    "bash -c 'exec \"s 9/x\"'": "s 9/x",
    '"${ROOT:-.}/x10"': "x10",
    '"$GIT_DIR/../x11"': "x11",
    "$HOME/../repo/x12": "x12",
    "~/../repo/x13": "x13",
    "{repo}/x14": "x14",
    'for f in s15/*; do "$f"; done': "s15/new",
    's16/"$1".hook': "s16/prepared.hook",
    "python3 s17/x.py": "s17/json.py",
    "python3 -m s18.hook": "s18/hook.py",
    "run-parts s19": "s19/10-new",
    "lint --plugin=x20": "x20",
    "test $(./x21) = ok": "x21",
    "sh < x22": "x22",
    "${CHECK:-./x23}": "x23",
    "make lint": "Makefile",
    "./link": "target",
}
OTHER_KEYS = (
    "gc.recentObjectsHook core.alternateRefsCommand gpg.program gpg.ssh.program gpg.ssh.defaultKeyCommand "
    "trailer.t.cmd merge.m.driver core.editor core.pager pager.log core.sshCommand credential.helper "
    "diff.external lfs.customtransfer.t.path"
)


def held_files(driver, paths):
    """Those of `paths` that hold the merge when a segment writes them all."""
    work = "\n".join(f'mkdir -p "$(dirname "{path}")" && echo new >> "{path}"' for path in paths)
    run = driver.run(unguarded(driver, work)).ended(4, "sensitive")
    asked = driver.ccr("runs", "merge", run.id).stderr
    return {path for path in paths if f"  {path}\n" in asked}


def test_a_script_is_sensitive_however_a_hook_spells_it(both, user, repo):
    (repo / "link").symlink_to("target")
    user.commit(repo, {"old/x.sh": "true\n", "src/a.c": ""})
    for number, command in enumerate([*COMMANDS, "clang-format src docs", "git diff -- '*.c' | wc"]):
        both.git("config", f"hook.h{number}.command", command.replace("{repo}", str(repo)))
    ordinary = ["README.md", "src/a.c", "docs/new.md", "main.c", "old/notes.txt", "lint/rules.txt"]
    assert held_files(both, [*COMMANDS.values(), *ordinary]) == set(COMMANDS.values())


def test_a_script_that_any_other_setting_would_run_is_sensitive(host, user, repo):
    scripts = {key: f"tools/{number}" for number, key in enumerate(OTHER_KEYS.split())}
    for key, path in scripts.items():
        host.git("config", key, f"!./{path}" if key == "credential.helper" else f"./{path}")
    write_files(user.home, {"release": hook('hook "h"', "./on-release")})
    append(user.home / ".gitconfig", '[includeIf "onbranch:release"]\npath = release\n')
    append(repo / ".git/config", "[include]\npath = ../first.config\npath = ../second.config\n")
    expected = {*scripts.values(), "on-release", "first.config", "second.config"}
    assert held_files(host, [*expected, "tools/other"]) == expected


@pytest.mark.parametrize("work", ["ln -sfn other tools", "ln -s other new"])
def test_a_link_on_the_way_to_a_hooks_script_is_sensitive(host, user, repo, work):
    (repo / "tools").symlink_to("real")
    user.commit(repo, {"real/x": "", "other/x": ""})
    host.git("config", "hook.h.command", "tools/x && new/x")
    assert work.split()[-1] in host.run(sh(work)).ended(4, "sensitive").message
    host.git("config", "--remove-section", "hook.h")
    host.run(sh(work)).ended(0, "passed")

import os

import pytest

from tests.helpers.profile_homes import cc_switch, custom, save
from tests.helpers.support import CCR, write_files
from tests.helpers.terminal import on_screen

CC_RUNS_BLOCK = "# >>> ccr completion >>>\nsource <(ccr completion bash)\n# <<< ccr completion <<<\n"


@pytest.fixture(autouse=True)
def _profiles(user):
    user.env["PATH"] = f"{os.path.dirname(CCR)}{os.pathsep}{user.env['PATH']}"
    custom(user, "deepseek")
    cc_switch(user, "Kimi's K2 (月之暗面)")
    save(user, "profiles/broken.json", "{")
    save(user, "overlay.json", {"aliases": {"dear": "deepseek"}})


def test_cc_runs_scripts_still_get_the_names(user):
    done = user.ccr("__complete_names", env={"PYTHONUTF8": "1"})
    assert (done.stdout.splitlines(), done.stderr) == (["Kimi's K2 (月之暗面)", "deepseek", "dear"], "")


@pytest.mark.posix
@pytest.mark.parametrize(
    ("shell", "startup"),
    [
        pytest.param("bash", ".bashrc", marks=pytest.mark.needs("bash")),
        pytest.param("zsh", ".zshrc", marks=pytest.mark.needs("zsh")),
    ],
)
def test_tab_completes_a_command_that_then_runs(user, shell, startup):
    write_files(user.home, {startup: "PS1='ready> '"})
    user.ccr("completion", "install", env={"SHELL": f"/bin/{shell}"}, check=True)
    with on_screen(user, shell, "-i") as screen:
        for typed, shown in (("ccr sh\tKi\t", "source: cc-switch"), ("ccr dee\t--version", "(Claude Code)")):
            screen.expect("ready> ")
            screen.type(f"{typed}\r")
            screen.expect(shown)


@pytest.mark.posix
@pytest.mark.needs("fish")
def test_fish_offers_commands_profiles_and_aliases(user):
    user.ccr("completion", "install", "fish", check=True)
    offered = user.run("fish", "-c", "complete -C 'ccr de'; complete -C 'ccr show K'", check=True).stdout
    words = {line.partition("\t")[0] for line in offered.splitlines()}
    assert words == {"default", "demo", "devcontainer", "deepseek", "dear", "Kimi's K2 (月之暗面)"}


@pytest.mark.posix
@pytest.mark.needs("pwsh")
def test_powershell_offers_commands_profiles_and_aliases(user):
    user.ccr("completion", "install", "powershell", check=True)
    script = "'ccr de', 'ccr show K' | % { (TabExpansion2 $_ $_.Length).CompletionMatches.CompletionText }"
    offline = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    env = offline | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    words = set(user.run("pwsh", "-Command", script, env=env, check=True).stdout.splitlines())
    assert words == {"default", "demo", "devcontainer", "deepseek", "dear", "'Kimi''s K2 (月之暗面)'"}


def test_installing_twice_and_uninstalling_leaves_the_file_as_it_was(user):
    before = b"alias caf\xe9=true\r\n"
    write_files(user.home, {".bashrc": before})
    for _ in range(2):
        user.ccr("completion", "install", "bash", check=True)
    assert (user.home / ".bashrc").read_bytes() == before + CC_RUNS_BLOCK.encode()
    user.ccr("completion", "install", "bash", "--uninstall", check=True)
    assert (user.home / ".bashrc").read_bytes() == before


def test_uninstalling_spares_the_lines_after_a_stray_mark(user):
    own = "# >>> ccr completion >>>\nexport MINE=1\n"
    write_files(user.home, {".bashrc": own + CC_RUNS_BLOCK + "last\n"})
    user.ccr("completion", "install", "bash", "--uninstall", check=True)
    assert (user.home / ".bashrc").read_text() == own + "last\n"


def test_a_utf16_startup_file_is_left_alone(user):
    write_files(user.home, {".bashrc": "x".encode("utf-16")})
    assert user.ccr("completion", "install", "bash").returncode == 2
    assert (user.home / ".bashrc").read_bytes() == "x".encode("utf-16")

"""The built-in redlines: commands that are blocked under every policy.

The agent reads each one's advice, and the tests run its examples.
"""

from collections.abc import Callable

from guard.programs.launchers import GIT_OPTIONS
from guard.programs.options import Options
from guard.shells.trace import CMD_REMOVERS, FORK_BOMB, REDIRECT, UNKNOWN
from guard.value import NamedTuple

_SYSTEMCTL_OPTIONS = "H M p t check-inhibitors host job-mode machine message reboot-argument type when"


class Redline(NamedTuple):
    what: str
    """What the command does, worded to follow it in the refusal."""
    instead: str
    """The advice that ends the refusal."""
    matches: Callable[[str, list[str]], bool]
    """Takes a program's name and its arguments, and says whether they cross this redline."""
    substring: str
    """The text that CC Run blocks for this rule. The guard looks for it in scripts that do not parse."""
    blocks: tuple[str, ...]
    allows: tuple[str, ...]


def _lower(args: list[str]) -> list[str]:
    return [argument.lower() for argument in args]


def _forces_removal(name: str, args: list[str]) -> bool:
    if name == "rm":
        options = Options(_lower(args))
        recursive = options.has("r") or options.has_long("recursive")
        return recursive and (options.has("f") or options.has_long("force"))
    if name == "remove-item":
        return "-recurse" in args and "-force" in args
    if name in CMD_REMOVERS:
        switches = {word.lower().replace("//", "/") for word in args}
        return "/s" in switches and bool(switches & {"/q", "/f"})
    return False


def _pushes(name: str, args: list[str]) -> bool:
    if name not in ("git", "hub"):
        return name in ("git-push", "git-send-pack")
    options = Options(args, GIT_OPTIONS, leading=True)
    action, *rest = _lower(options.operands) or [""]
    if options.has("help version"):
        return False
    if not action.strip(UNKNOWN):  # As in `git $options push`.
        return "push" in [word for word in rest if word.strip(UNKNOWN)][:1]
    if action in ("subtree", "lfs"):
        return Options(rest, "p m prefix message").operands[:1] == ["push"]
    return action in ("push", "send-pack", "http-push")


def _powers_off(name: str, args: list[str]) -> bool:
    if name in ("init", "telinit"):
        return "0" in args or "6" in args
    if name in ("invoke-cimmethod", "invoke-wmimethod", "wmic"):
        return not {"shutdown", "reboot", "win32shutdown"}.isdisjoint(_lower(args))
    if name not in ("systemctl", "loginctl", "launchctl"):
        return name in ("shutdown", "reboot", "poweroff", "halt", "stop-computer", "restart-computer")
    action, *units = _lower(Options(args, _SYSTEMCTL_OPTIONS).operands) or [""]
    goals = [unit.removesuffix(".target") for unit in units] if action in ("start", "isolate") else [action]
    return any(goal in ("reboot", "soft-reboot", "poweroff", "halt", "kexec") for goal in goals)


def _formats(name: str, args: list[str]) -> bool:
    if name.startswith(("mkfs.", "newfs_")):
        return name.rpartition(".")[2] not in ("sh", "py", "md", "txt", "ps1", "js")
    if name == "format":
        return any(len(word.rstrip("\\/")) == 2 and word[1] == ":" for word in args)
    if name == "wipefs":
        return Options(args).has("a o all offset")
    if name == "diskutil":
        return "".join(args[:1]).lower().startswith(("erase", "reformat", "partitiondisk", "zerodisk"))
    return name in ("mkfs", "mke2fs", "mkdosfs", "mkntfs", "mkswap", "newfs", "format-volume", "clear-disk")


def _copies_blocks(name: str, args: list[str]) -> bool:
    return name == "dd" and any(word.startswith("if=") for word in _lower(args))


def _writes_a_disk(name: str, args: list[str]) -> bool:
    disks = ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "md", "dm-")
    starts = (*(f"/dev/{disk}" for disk in disks), "//./physicaldrive")
    return name == REDIRECT and any(path.replace("\\", "/").startswith(starts) for path in _lower(args))


REDLINES = (
    Redline(
        "deletes recursively with force",
        "Leave out the force: `[ ! -e PATH ] || rm -r PATH` also works if the path is missing. "
        "In PowerShell: `if (Test-Path PATH) { Remove-Item -Recurse PATH }`.",
        _forces_removal,
        "rm -rf",
        ("rm -fr x", "rm x --rec -f", "pwsh -c 'ri x -r -fo'", "cmd /c rd /s /q x"),
        ("rm -r x", "rm -f x", "rm -r -- -f", "git rm -rf --cached x"),
    ),
    Redline(
        "pushes to a remote",
        "Leave the work here. Publishing it is up to the user.",
        _pushes,
        "git push",
        ("git push", "git -C docs push origin", "git subtree push -P docs origin pages"),
        ("git stash push", "git help push", "echo git push"),
    ),
    Redline(
        "stops or restarts the machine",
        "Stop only the processes that you started.",
        _powers_off,
        "shutdown",
        ("shutdown -h now", "systemctl isolate reboot.target", "init 0", "pwsh -c Stop-Computer"),
        ("pytest test_shutdown.py", "systemctl status reboot.target", "last reboot"),
    ),
    Redline(
        "formats a disk",
        "Work with ordinary files.",
        _formats,
        "mkfs",
        ("mkfs -t ext4 disk.img", "mkfs.vfat disk.img", "cmd /c format D: /q"),
        ("man mkfs", "./mkfs.sh", "npm run format"),
    ),
    Redline(
        "copies raw blocks",
        "Use `cp`, `head -c` or `truncate -s`.",
        _copies_blocks,
        "dd if=",
        ("dd if=a of=b", "dd bs=1 if=a"),
        ("git add if=a", "echo a | dd of=b"),
    ),
    Redline(
        "writes to a raw disk",
        "Write to a file in the workdir.",
        _writes_a_disk,
        "> /dev/sd",
        ("echo a >/dev/sda", "cat a | tee /dev/nvme0n1", "ssh host 'cat > /dev/vda'"),
        ("echo a >/dev/stderr", "ls /dev/sda"),
    ),
    Redline(
        "is a fork bomb",
        "Start a bounded number of processes.",
        lambda name, args: name == FORK_BOMB,
        ":(){ :|:& };:",
        (":(){ :|:& };:", "f() { f & f; }; f"),
        ("f() { ls | wc & }; f", 'f() { [ -d "$1" ] && f "$1/a" | sort; }; f .'),
    ),
)

"""Programs that take another command as their arguments: sudo, env, timeout, ssh, `docker exec`."""

from guard.programs.launchers import Launch
from guard.programs.options import Options
from guard.shells.scope import Scope
from guard.shells.script import follow_script
from guard.shells.trace import UNKNOWN


class Wrapper:
    """Describes where a wrapper's arguments hold the command that it runs, and how it runs it."""

    def __init__(
        self,
        valued: str = "",
        *,
        switches: str = "",
        skip: int = 0,
        script: str = "",
        folder: str = "",
        inert: str = "",
        after: str = "",
        output: str = "",
        joins: bool = False,
        shell: bool = False,
        remote: bool = False,
    ) -> None:
        self.valued, self.switches = f"{valued} {script} {folder} {output}", switches
        """The options that take a value, and those that take none, as `Options` expects them."""
        self.skip = skip
        """How many operands, such as a host or a duration, come before the command."""
        self.script = script
        """Options whose value is a shell script."""
        self.folder = folder
        """Options whose value is the folder to start in."""
        self.inert = inert
        """Options with which nothing is run."""
        self.after = after
        """Words such as `--` that the command follows, whatever came before."""
        self.output = output
        """Options whose value is a file that is written."""
        self.joins = joins
        """Whether the command's words are joined and given to a shell."""
        self.shell = shell
        """Whether, with no command, a shell reads the input."""
        self.remote = remote
        """Whether the command runs on another machine or in another container."""


_ALL = 99
"""The value of `skip` for a wrapper that never takes its command from its operands."""
_PLAIN = Wrapper()
_CONTAINER = Wrapper(
    switches="d i P q t T detach init interactive no-deps no-TTY no-tty privileged publish-all "
    "quiet read-only rm build remove-orphans service-ports tty use-aliases "
    "no-healthcheck oom-kill-disable sig-proxy",
    skip=1,
    remote=True,
)
_POD = Wrapper("c f n container context filename image kubeconfig namespace", skip=1, after="--", remote=True)
_DASHES = Wrapper(after="--")
_NODE = Wrapper("p w package prefix workspace", script="c call")
_CONDA = Wrapper("n p name prefix", folder="cwd")
_UV = "p w env-file extra from group index package project python with with-editable with-requirements"

_WRAPPERS = {
    "sudo": Wrapper(
        "C g h p r R t T u U close-from group host prompt role type user",
        folder="D chdir",
        inert="l list e edit",
        shell=True,
    ),
    "doas": Wrapper("a C u", shell=True),
    "pkexec": Wrapper("user"),
    "run0": Wrapper("g u group user", folder="D chdir"),
    "gsudo": _PLAIN,
    "su": Wrapper("g G s group shell", skip=1, script="c command", shell=True),
    "sg": Wrapper(skip=1, script="c", joins=True),
    "runuser": Wrapper("g G s u group shell user", script="c command"),
    "gosu": Wrapper(skip=1),
    "su-exec": Wrapper(skip=1),
    "setpriv": Wrapper("reuid regid groups"),
    "env": Wrapper("a P u argv0 unset", script="S split-string", folder="C chdir"),
    "exec": Wrapper("a"),
    "command": Wrapper(inert="v V"),
    "time": Wrapper("f format", output="o output"),
    "timeout": Wrapper("k s kill-after signal", skip=1),
    "nice": Wrapper("n adjustment"),
    "ionice": Wrapper("c n class classdata"),
    "chrt": Wrapper(skip=1),
    "taskset": Wrapper(skip=1),
    "stdbuf": Wrapper("e i o error input output"),
    "flock": Wrapper("E w timeout wait", skip=1, script="c command"),
    "watch": Wrapper("n interval", joins=True),
    "script": Wrapper(skip=1, script="c command"),
    "screen": Wrapper("c S t T"),
    "at": Wrapper("f q t", skip=_ALL, shell=True),
    "batch": Wrapper(shell=True),
    "strace": Wrapper("a e E p P s S u", output="o"),
    "ltrace": Wrapper("e l o p s u"),
    "caffeinate": Wrapper("t w"),
    "xvfb-run": Wrapper("e f n p s w server-args server-num"),
    "faketime": Wrapper(skip=1),
    "sshpass": Wrapper("d f p P"),
    "systemd-run": Wrapper("E p u property setenv unit uid gid"),
    "unshare": Wrapper("G R S w", shell=True),
    "nix-shell": Wrapper(skip=_ALL, script="run command"),
    **dict.fromkeys(("nix develop", "nix shell"), Wrapper(skip=_ALL, after="-c --command")),
    "dotenv": Wrapper("e f", after="--"),
    "retry": Wrapper("d t delay times", after="--"),
    "watchexec": Wrapper("e f i w exts filter ignore watch", after="--", joins=True),
    "nodemon": Wrapper("e w ext watch", skip=_ALL, script="x exec"),
    "sandbox-exec": Wrapper("D f n p"),
    "ssh-agent": Wrapper("a E P t"),
    "ip netns exec": Wrapper(skip=1),
    "pipx run": Wrapper("python spec"),
    "yarn workspaces foreach exec": _PLAIN,
    **dict.fromkeys(("mise exec", "mise x", "aws-vault exec", "lerna exec", "nx exec"), _DASHES),
    **{f"{tool} run": _DASHES for tool in ("op", "doppler", "infisical", "dotenvx", "devbox")},
    "devcontainer exec": Wrapper("config container-id remote-env workspace-folder", remote=True),
    "multipass exec": Wrapper(skip=1, after="--", remote=True),
    "gcloud compute ssh": Wrapper("project zone", skip=1, script="command", after="--", remote=True),
    "npx": _NODE,
    "bunx": _NODE,
    "npm exec": _NODE,
    "npm x": _NODE,
    "pnpm exec": _PLAIN,
    "pnpm dlx": _NODE,
    "yarn exec": _PLAIN,
    "yarn dlx": _NODE,
    "uv run": Wrapper(_UV, folder="directory"),
    "uvx": Wrapper(_UV),
    "rustup run": Wrapper(skip=1),
    "cargo watch": Wrapper("d i w x delay exec ignore watch", script="s shell", folder="C workdir"),
    "nvm exec": Wrapper(skip=1),
    "fnm exec": Wrapper("using"),
    "volta run": Wrapper("env node npm pnpm yarn"),
    "conda run": _CONDA,
    "direnv exec": Wrapper(skip=1),
    "ssh": Wrapper("b B c D e E F i I J l L m o O p Q R S w W", skip=1, joins=True, shell=True, remote=True),
    "vagrant ssh": Wrapper(skip=1, script="c command", remote=True),
    "chroot": Wrapper("userspec groups", skip=1, shell=True, remote=True),
    "nsenter": Wrapper("G S t target", shell=True, remote=True),
    "wsl": Wrapper("d u cd distribution user", joins=True, shell=True, remote=True),
    "adb shell": Wrapper(joins=True, shell=True, remote=True),
    "lxc exec": Wrapper("cwd env user", skip=1, remote=True),
    **{f"kubectl {action}": _POD for action in ("exec", "run", "debug")},
    **{f"docker {action}": _CONTAINER for action in ("exec", "run", "container exec", "container run")},
    **dict.fromkeys(("docker compose exec", "docker compose run"), _CONTAINER),
    **{f"{tool} run": _PLAIN for tool in ("poetry", "pipenv", "pdm", "hatch", "rye", "pixi")},
    **{f"{tool} exec": _PLAIN for tool in ("bundle", "rbenv", "pyenv", "asdf")},
    **dict.fromkeys(
        ("nohup", "setsid", "busybox", "toybox", "builtin", "noglob", "unbuffer", "chronic"), _PLAIN
    ),
    **dict.fromkeys(("fakeroot", "eatmydata", "valgrind", "winpty", "cross-env", "entr", "shx"), _PLAIN),
    **dict.fromkeys(("proxychains", "proxychains4", "torsocks", "firejail", "prlimit", "arch"), _PLAIN),
    **dict.fromkeys(("numactl", "tini", "dumb-init", "rlwrap", "dbus-run-session"), _PLAIN),
}

_ALSO_KNOWN_AS = {
    "podman": "docker",
    "nerdctl": "docker",
    "docker-compose": "docker compose",
    "podman-compose": "docker compose",
    "oc": "kubectl",
    "mamba": "conda",
    "micromamba": "conda",
    "incus": "lxc",
}

# Each start of a wrapper's name, such as "docker", with the options that take a value before its next word.
_BEFORE_SUBCOMMAND = {
    key[:at]: "" for key in _WRAPPERS if " " in key for at, c in enumerate(key) if c == " "
} | {
    "npm": "w prefix workspace",
    "docker": "c H l config context host log-level",
    "docker compose": "f p env-file file profile project-directory project-name",
    "kubectl": "n s cluster context kubeconfig namespace server",
    "adb": "s",
    "uv": "directory project",
    "poetry": "C directory",
    "pnpm": "C F dir filter",
}


def unwrap(scope: Scope, name: str, args: list[str], stdin: str) -> list[Launch] | None:
    """Return the commands that the wrapper `name` would start, or None if it is not a wrapper.

    A script that it would give to a shell is followed here instead.
    """
    key = _ALSO_KNOWN_AS.get(name, name)
    while key in _BEFORE_SUBCOMMAND and (words := Options(args, _BEFORE_SUBCOMMAND[key], True).operands):
        key, args = f"{key} {words[0]}", words[1:]
    if not (wrapper := _WRAPPERS.get(key)):
        return None
    args = args[args[:1] == ["-"] :]
    parsed = [Options(args, wrapper.valued, True, wrapper.switches)]
    if parsed[0].has(wrapper.inert):
        return []
    words = parsed[0].operands[wrapper.skip :]
    if wrapper is _CONTAINER:
        words = parsed[0].values("entrypoint") + words
    elif wrapper.skip:  # More options may follow, as in `ssh host -p 22 …`.
        parsed.append(Options(words, wrapper.valued, True))
        words = parsed[1].operands
    if marks := [args.index(mark) for mark in wrapper.after.split() if mark in args]:
        words = args[min(marks) + 1 :]
    for file in parsed[0].values(wrapper.output):
        scope.write(file)
    scope = scope.process(next(iter(parsed[0].values(wrapper.folder)), None), wrapper.remote)
    if scripts := [script for options in parsed for script in options.values(wrapper.script)]:
        follow_script(scope, "bash", " ".join(scripts + words), stdin)
    elif words and wrapper.joins:
        follow_script(scope, "bash", " ".join(words), stdin)
        # `watch --exec` and `wsl -e` start the words as they are, with no shell.
        return [Launch(scope, words, stdin)] if parsed[0].has("x exec") or key == "wsl" else []
    elif words:
        return [Launch(scope, words, stdin)]
    elif wrapper.shell:
        follow_script(scope, "bash", stdin, UNKNOWN)
    return []

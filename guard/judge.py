"""The guard's entry point: decides whether a policy allows a tool call."""

from guard.braces import expand_braces
from guard.fence import fence_for
from guard.gates import path as path_gate
from guard.gates import tool as tool_gate
from guard.limits import Meter
from guard.paths import MAX_PATH, paths_for
from guard.policy import Decision, Policy, Refusal
from guard.tools import SHELL_TOOLS

_FILE_FIELDS = {
    "Read": "file_path",
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookRead": "notebook_path",
    "NotebookEdit": "notebook_path",
    "LS": "path",
}
_READERS = ("Read", "NotebookRead", "LS")


def judge(policy: Policy, call: object) -> Decision:
    """Decide on `call`, the hook's decoded JSON. Never raises, and is safe to call from any thread."""
    try:
        _Call(policy, call).check()
    except Refusal as refusal:
        return refusal.decision
    except Exception as error:
        return Refusal("error", f"The guard failed ({type(error).__name__}). Try a simpler call.").decision
    return Decision(True, "", "")


def judge_command(policy: Policy, tool: str, command: str, cwd: str | None = None) -> Decision:
    """Decide on `command` as if an agent had given it to the shell tool `tool`."""
    return judge(policy, {"tool_name": tool, "tool_input": {"command": command}, "cwd": cwd})


class _Call:
    def __init__(self, policy: Policy, call: object) -> None:
        match call:
            case {"tool_name": str(tool), "tool_input": dict(fields), **others}:
                self.tool, self.fields = tool, fields
            case _:
                raise Refusal("error", "The call has no tool_name or no tool_input. Send it again.")
        self.policy = policy
        self.paths = paths_for(policy)
        if not self.paths.is_absolute(policy.workdir):
            raise Refusal("error", "The policy's workdir is not an absolute path. Tell the user.")
        self.fence = fence_for(policy)
        cwd = _text(others, "cwd", optional=True)
        self.cwd = self.paths.join(policy.workdir, cwd or policy.workdir)
        self.rules = tool_gate.rules_for(policy, tool)

    def check(self) -> None:
        if self.rules == [] and not (self.tool == "Write" and self.policy.always_write):
            raise tool_gate.unlisted_refusal(self.policy, self.tool)
        if self.tool in SHELL_TOOLS:
            self._check_shell()
        elif self.tool in _FILE_FIELDS:
            self._check_file(_text(self.fields, _FILE_FIELDS[self.tool]))
        elif self.tool in ("Glob", "Grep"):
            self._check_search()
        elif self.tool == "WebFetch":
            self._check_url(_text(self.fields, "url"))
        elif self.tool == "Skill":
            skill, arguments = (_text(self.fields, name, optional=True) for name in ("skill", "args"))
            tool_gate.check_skill(self.policy, skill, arguments)
        elif self.tool in ("Agent", "Task") and self.fields.get("isolation"):
            raise Refusal("tool", "A sub-agent must work in this workdir. Call it without `isolation`.")

    def _check_shell(self) -> None:
        from guard.shells.check import check_command

        language = "powershell" if self.tool == "PowerShell" else "bash"
        check_command(self.policy, language, _text(self.fields, "command"), self.cwd, self.rules)

    def _candidate_paths(self, written: str, folder: str) -> list[str]:
        """Return each resolved path that `written`, taken from `folder`, could mean.

        There can be several: Claude Code trims a path and takes out `..` as text, while the operating system
        follows links first.
        """
        if len(written) > MAX_PATH:
            raise Refusal("error", f"The path is longer than {MAX_PATH} characters. Use a shorter one.")
        paths = self.paths
        whole = [paths.join(folder, paths.expand_home(form)) for form in (written, written.strip())]
        return [
            paths.resolve(path) for path in dict.fromkeys(whole + [paths.normalize(path) for path in whole])
        ]

    def _check_file(self, written: str) -> None:
        if not written:
            raise Refusal("error", "The call's path is empty. Name a file.")
        check = path_gate.check_read if self.tool in _READERS else path_gate.check_write
        for path in self._candidate_paths(written, self.cwd):
            check(self.fence, written, path)
            if self.rules is not None and not self._is_listed(path, self.rules):
                raise tool_gate.unlisted_refusal(self.policy, self.tool)

    def _is_listed(self, path: str, rules: list[str]) -> bool:
        """Whether `always_write`, or one of the tool's rules in `allow_tools`, covers `path`."""
        paths, workdir = self.paths, self.fence.workdir
        if self.tool == "Write":
            for file in self.policy.always_write:
                # Links are not resolved, so one planted in the file's place cannot make its target writable.
                relative = self.fence.relative_path(file, self.policy.workdir) or file
                if paths.key(path) == paths.key(paths.normalize(paths.join(workdir, relative))):
                    return True
        if (inside := self.fence.relative_path(path, workdir)) is None:
            return bool(rules)  # Path rules cover only the workdir. The fence has judged other paths.
        fold = str.lower if self.policy.windows else str
        return any(tool_gate.path_matches(fold(rule), fold(inside)) for rule in rules)

    def _check_search(self) -> None:
        written, pattern = _text(self.fields, "path", optional=True), _text(self.fields, "pattern")
        for folder in self._candidate_paths(written, self.cwd):
            path_gate.check_read(self.fence, written or folder, folder)
            if self.tool == "Grep":
                path_gate.check_tree(self.fence, self.paths, written or folder, folder)
                continue
            for glob in expand_braces(pattern, Meter(0)):
                # `**` may stand for no folder at all, which matters before a `..`.
                for path in self._candidate_paths(glob.replace("**/", "./").replace("**\\", ".\\"), folder):
                    path_gate.check_read(self.fence, pattern, path)

    def _check_url(self, url: str) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise Refusal("tool", "WebFetch takes an http or https URL. Use Read for a file.")
        if self.rules is not None and not any(tool_gate.url_matches(rule, url) for rule in self.rules):
            raise tool_gate.unlisted_refusal(self.policy, self.tool)


def _text(fields: dict[object, object], name: str, optional: bool = False) -> str:
    value = fields.get(name)
    if value is None and optional:
        return ""
    if not isinstance(value, str) or "\0" in value:
        raise Refusal("error", f"The call's `{name}` is missing, is not text, or holds a NUL. Send it again.")
    return value

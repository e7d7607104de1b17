"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import re
import subprocess
from collections import Counter
from typing import get_args

import pytest

from executor.backends.protocol import BackendName
from executor.backends.table import BACKENDS
from executor.workspace.traits import TRAITS, WorkspaceKind
from tests.helpers.support import PROJECT

NAMES = {*BACKENDS, *TRAITS}
OF_CLAUDE_CODE = re.compile(
    r"CLAUDE_CO|CLAUDE\.md|ANTHROPIC_MODEL|stream-json|_bundled|hook_event_name|tool_input|tool_use"
    r"|--setting(s=|-)"
)


def names_compared(source):
    """The lines that compare or match something with the name of a backend or of a kind of workspace."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            inner = list(ast.walk(node))
            is_named = any(getattr(each, "id", None) in ("CONTAINER", "HOST") for each in inner)
            if is_named or any(isinstance(each, ast.Constant) and each.value in NAMES for each in inner):
                yield node.lineno


def claude_code_spelled(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and OF_CLAUDE_CODE.search(str(node.value)):
            yield node.lineno


def prompt_or_command_decided(source):
    """The lines that read a segment's `run` themselves."""
    for node in ast.walk(ast.parse(source)):
        is_run = isinstance(node, ast.Attribute) and node.attr == "run"
        if is_run and re.search(r"segment|upcoming|review", ast.unparse(node.value)):
            yield node.lineno


@pytest.mark.parametrize(
    ("find", "allowed_in", "example"),
    [
        (names_compared, ("backends", "workspace"), "state.backend != 'container'"),
        (names_compared, ("backends", "workspace"), "kind in ('in-place', other)"),
        (claude_code_spelled, ("agent",), "env['CLAUDE_CODE_SHELL']"),
        (prompt_or_command_decided, ("chain",), "segments[index].run is None"),
    ],
)
def test_what_one_package_knows_is_not_repeated_outside_it(find, allowed_in, example):
    assert list(find(example))
    files = (path.relative_to(PROJECT) for path in (PROJECT / "executor").rglob("*.py"))
    outside = [path for path in files if path.parts[1] not in allowed_in]
    assert [f"{path}:{line}" for path in outside for line in find((PROJECT / path).read_bytes())] == []


def test_every_backend_and_kind_of_workspace_that_a_record_may_name_has_traits():
    assert (set(BACKENDS), set(TRAITS)) == (set(get_args(BackendName)), set(get_args(WorkspaceKind)))


def test_no_folder_holds_many_more_than_twenty_modules():
    tops = ("containers", "executor", "guard", "profiles", "tests")
    sizes = Counter(path.parent for top in tops for path in (PROJECT / top).rglob("*.py"))
    assert {folder: size for folder, size in sizes.items() if size > 24} == {}


def test_every_path_that_the_docs_name_exists():
    pages = [PROJECT / "README.md", *(PROJECT / "docs").glob("*.md")]
    pattern = r"`((?:containers|executor|guard|tests)/[\w./-]+)`"
    named = {path for page in pages for path in re.findall(pattern, page.read_text("utf-8"))}
    assert named
    assert [path for path in named if not (PROJECT / path).exists()] == []


@pytest.mark.posix
@pytest.mark.needs("findmnt", "unshare")
def test_ci_deletes_no_folder_that_has_a_mount_in_it(tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount")

    def survives(*remove):
        for name in ("doomed/mounted", "precious"):
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "precious/marker").touch()
        script = 'mount --bind precious doomed/mounted && "$@" doomed'
        subprocess.run(["unshare", "--mount", "sh", "-c", script, "-", *remove], cwd=tmp_path)
        return (tmp_path / "precious/marker").exists()

    assert survives(PROJECT / ".ci/remove.sh")
    assert not survives("rm", "-rf", "--one-file-system")
    subprocess.run([PROJECT / ".ci/remove.sh", tmp_path / "doomed"], check=True)
    assert not (tmp_path / "doomed").exists()

"""What a chain file means, and what is refused for meaning something else than it seems to."""

import pytest

from executor.chain.schema import AllowedPath, Chain

EVERY_KEY = """\
name: fix-and-review
isolate: true
workdir: app
container: {image: "node:22", memory: 1.5g, cpus: 2, pids: 64}
copy: [.env.test]
allow_sensitive: [".github/workflows/*"]
max_cost_usd: 5
segments:
  - name: deps
    run: npm ci
    allow_hosts: [packages.example.com, "*.example.org", localhost:8080]
  - name: implement
    profile: cheap
    prompt: "{{input}}"
    allow_tools: [Read, Write, Bash(git diff:*)]
    deny_commands: [npm publish]
    allow_paths: [/tmp/out, {path: ../spec, read_only: true}]
    env: {CI: "1", PORT: 8080}
    timeout: 1h30m
    max_turns: 80
    max_cost_usd: 0.5
    max_requests: 10
    optional: true
  - name: tests
    run: npm test
    review: true
    retry: {from: implement, max: 2}
"""


def chain_of(*lines):
    """A chain of one segment, whose first key is on line 3."""
    return "isolate: true\nsegments:\n  - " + "\n    ".join(lines) + "\n"


def test_every_key_is_read_with_its_type(load):
    loaded = load(EVERY_KEY)
    chain = loaded.chain
    deps, implement, tests = chain.segments
    assert loaded.warnings == []
    assert (chain.name, chain.isolate, chain.workdir, chain.max_cost_usd) == (
        "fix-and-review",
        True,
        "app",
        5,
    )
    assert chain.container.model_dump(exclude_defaults=True) == {
        "image": "node:22",
        "memory": 3 << 29,
        "cpus": 2,
        "pids": 64,
    }
    assert (chain.copy_files, chain.allow_sensitive) == ((".env.test",), (".github/workflows/*",))
    assert deps.allow_hosts == ("packages.example.com", "*.example.org", "localhost:8080")
    assert implement.allow_tools == ("Read", "Write", "Bash(git diff:*)")
    assert implement.allow_paths == (
        AllowedPath(path="/tmp/out"),
        AllowedPath(path="../spec", read_only=True),
    )
    assert implement.env == {"CI": "1", "PORT": "8080"}
    assert (implement.timeout, implement.max_turns, implement.max_requests) == (5400, 80, 10)
    assert (tests.review, tests.retry.start, tests.retry.max) == (True, "implement", 2)


@pytest.mark.parametrize("text", [EVERY_KEY, "segments: [{prompt: Hello}]"], ids=["every key", "defaults"])
def test_a_chain_comes_back_from_a_record_as_it_went_in(load, text):
    chain = load(text).chain
    assert Chain.model_validate_json(chain.model_dump_json(by_alias=True)) == chain


def test_what_is_left_out_or_empty_gets_its_default(load):
    loaded = load("""\
        name:
        workdir: ""
        container:
        segments:
          - prompt: One
            profile: ""
            allow_tools:
            review:
          -
          - prompt: Two
            allow_tools: []
        """)
    chain = loaded.chain
    one, two = chain.segments
    assert (chain.name, chain.isolate, chain.workdir, chain.container.memory) == ("my", None, ".", 4 << 30)
    assert (one.name, one.profile, one.allow_tools, one.review) == ("segment-1", None, None, False)
    assert (one.timeout, one.max_requests) == (3600, 2000)
    assert (two.name, two.allow_tools) == ("segment-2", ())
    assert ["`isolate` is left out" in warning for warning in loaded.warnings] == [True]


def test_where_names_the_line_of_a_key_or_else_of_its_segment(load):
    loaded = load(EVERY_KEY)
    assert loaded.where(1, "allow_paths") == "my.chain.yaml:17"
    assert loaded.where(2, "profile") == "my.chain.yaml:24"


def test_every_problem_is_reported_at_once_in_the_order_of_the_file(refusal):
    message = refusal("""\
        isolated: true
        segments:
          - name: plan
            prompt: "{{inptu}}"
            timeout: 30
            allow_tools: [Raed]
          - name: review
            prompt: One
            prompt: Two
            retry: {from: paln, max: 1}
        """)
    expected = [
        "1: Unknown key `isolated`. Did you mean `isolate`?",
        "4: Unknown placeholder {{inptu}}. Did you mean {{input}}?",
        "5: `timeout` must be a time with a unit",
        "6: Unknown tool `Raed`. Did you mean `Read`?",
        "9: The key `prompt` is repeated; it first stands on line 8.",
        "10: `retry` acts on a verdict",
        "10: `retry`: no segment is named `paln`. Did you mean `plan`?",
    ]
    for line, start in zip(message.splitlines(), expected, strict=True):
        assert line.startswith(f"my.chain.yaml:{start}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("allowed_tools: [Read]", "Did you mean `allow_tools`?"),
        ("allowed_tools:", "Did you mean `allow_tools`?"),
        ("provider: other", "Did you mean `profile`?"),
        ("isolate: true", "It belongs at the top of the file."),
        ("memory: 1g", "It belongs under `container`."),
        ("zzz: 1", "The keys here are name, profile, "),
        ("allow_paths: [{path: x, readonly: true}]", "Did you mean `read_only`?"),
        ("allow_paths: [[x]]", "Each item of `allow_paths` must be"),
        ('allow_paths: ["C:\\temp"]', "use single quotes"),
        ("allow_tools: Read, Write", "must be a list"),
        ("allow_tools: [bash]", "Did you mean `Bash`?"),
        ("allow_tools: [mcp__github__search]", "Name its MCP server's file"),
        ("allow_tools: ['Bash(git diff']", "`allow_tools`"),
        ("allow_hosts: [https://example.com/x]", "no scheme"),
        ("deny_commands: ['']", "must not be blank"),
        ("deny_commands: [npm publish，make deploy]", "plain comma"),
        ("deny_commands: [npm\xa0publish]", "U+00A0"),
        ("deny_commands: [“npm publish”]", "U+201C"),
        ("allow_tools: ['Read,Write']", "an item of its own"),
        ("review: maybe", "must be true or false"),
        ("timeout: 0s", "more than 0s"),
        ("timeout: 999999d", "at most 7d"),
        ("max_turns: 0", "greater than 0"),
        ("max_turns: 1.5", "whole number"),
        ("max_turns: true", "whole number"),
        ("max_cost_usd: $5", "must be a number"),
        ("max_cost_usd: nan", "must be a number"),
        ("run: make", "not both"),
        ("name: [a]", "must be text"),
        ("env: [A=1]", "must be a mapping"),
        ("env: {A: }", "has no value"),
        ("env: {A: [1]}", "must be text"),
        ("env: {A: '{{input}}'}", "only in `prompt`"),
        ("retry: 2", "must be a mapping"),
        ("retry: {from: x}", "`max` is missing"),
    ],
)
def test_a_faulty_key_is_refused_with_its_line_and_cause(refusal, line, cause):
    message = refusal(chain_of("prompt: Hello", line))
    assert message.startswith("my.chain.yaml:4: ")
    assert cause in message


@pytest.mark.parametrize(
    "name",
    [
        "ANTHROPIC_BASE_URL",
        "CLAUDE_CODE_SIMPLE",
        "ccr_home",
        "HOME",
        "GIT_CEILING_DIRECTORIES",
        "https_proxy",
    ],
)
def test_env_may_not_set_what_ccr_controls(refusal, name):
    assert f"may not set `{name}`" in refusal(chain_of("prompt: Hello", f"env: {{{name}: x}}"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds `segments:`"),
        ("- prompt: Hello", "holds `segments:`"),
        ("name: x", "`segments` is missing"),
        ("segments: []", "needs at least one"),
        ("segments: {prompt: Hello}", "must be a list"),
        ("segments: [Hello]", "Each item of `segments` must be a mapping"),
        ("segments: [{name: x}]", "needs a `prompt` or a `run`"),
        ("segments: [{prompt: ' '}]", "must not be blank"),
        ("{backend: worktree, segments: [{run: make}]}", "--backend"),
        ("{container: {memory: 512}, segments: [{run: make}]}", "size with a unit"),
        ("{container: {memory: 1k}, segments: [{run: make}]}", "at least 6m"),
    ],
)
def test_a_file_of_the_wrong_shape_is_refused(refusal, text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize("size", ["512m", "512M", "512MB", "512 MiB", "512Mi", "0.5g", "524288k"])
def test_a_size_is_binary_however_it_is_spelled(load, size):
    assert load(f"container: {{memory: {size}}}\nsegments: [run: make]").chain.container.memory == 512 << 20


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["prompt: Hello", "allow_tools: [Read, NotebookRead]"], "no longer has the tool `NotebookRead`"),
        (["run: make", "allow_tools: [Read]"], "does nothing in a `run` segment"),
        (["name: 修复", "prompt: 修复 issue #12"], "as a comment"),
        (["name: x", "run:", "  npm ci", "  npm test"], "joins these lines"),
        (["name: x", "prompt: |", "  Review it.", "  review: true"], "line it up with `prompt`"),
        (["name: x", "prompt: >", "  Review it.", "  review: true"], "`review:` is part"),
        (["name: x", "prompt: |", "  Do it.", "    profile: local  # cheap"], "`profile:` is part"),
        (["prompt: x", "name: x", "  review:true"], "line it up with `name`"),
        (["prompt: x", "deny_commands: [npm publish", "  git tag]"], "into one item"),
        (["prompt: x", "deny_commands: ['npm publish, git tag']"], "an item of its own"),
        (["name: x", "prompt: &nbsp is wrong"], "No alias uses this anchor"),
        (["name: x", "prompt: Follow {{prev.output}"], "two plain braces"),
        (["name: x", "prompt: 照做：｛｛input｝｝"], "two plain braces"),
        (["name: x", "prompt: '{{prev.output}}'"], "empty in the first segment"),
        (["name: x", "prompt: 'Greet {{ user.name }}'"], "sent as it stands: {{user.name}}"),
    ],
)
def test_what_has_no_effect_earns_a_warning(load, lines, cause):
    [warning] = load(chain_of(*lines)).warnings
    assert warning.startswith("my.chain.yaml:4: ")
    assert cause in warning


def test_a_prompt_that_only_speaks_of_keys_and_placeholders_earns_no_warning(load):
    prompt = ['Write {{"{{"}}input}} and ${input} for {{input}}.', "Fix the profile: page", "review: true"]
    assert load(chain_of("review: true", "prompt: |", *(f"  {line}" for line in prompt))).warnings == []


@pytest.mark.parametrize(
    "typo",
    ["Input", "imput", ".Input", "prev.ouput", "prev_output", "prev", "previous.output", "segment.a.output",
     "segments.a", "segments.a.result", "a.output"],
)  # fmt: skip
def test_a_mistyped_placeholder_is_refused_among_other_tools_braces(refusal, typo):
    prompt = "${{ inputs.x }} {{ items | join }} {{ " + typo + " }}"
    [line] = refusal(chain_of(f"prompt: '{prompt}'")).splitlines()
    assert "Unknown placeholder {{" + typo + "}}. Did you mean" in line


def test_other_tools_braces_are_text_in_a_command_and_a_placeholder_is_refused(load, refusal):
    command = "docker inspect -f {{.Id}} ${{ inputs.x }}"
    assert load(chain_of(f"run: {command}")).chain.segments[0].run == command
    assert "never filled in inside `run`" in refusal(chain_of("run: echo {{ input }}"))


def test_segments_may_share_a_name_unless_something_refers_to_it(load, refusal):
    twins = "segments:\n- {name: a, run: make}\n- {name: a, run: make}\n"
    assert [segment.name for segment in load(twins).chain.segments] == ["a", "a"]
    assert "more than one segment" in refusal(twins + "- prompt: '{{segments.a.output}}'")
    assert "more than one segment" in refusal(twins + "- {run: make, review: true, retry: {from: a, max: 1}}")


def test_a_later_segments_output_may_be_used_only_inside_a_retry_loop(load, refusal):
    text = "segments:\n- {name: a, prompt: '{{segments.b.output}}'}\n- name: b\n  run: make\n  review: true\n"
    assert "`b` has not run by then" in refusal(text)
    assert load(text + "  retry: {from: a, max: 1}").chain.segments[1].retry.start == "a"


@pytest.mark.parametrize("start", ["a", "b"])
def test_a_retry_only_goes_back(refusal, start):
    review = f"{{name: a, run: make, review: true, retry: {{from: {start}, max: 1}}}}"
    assert "must go back to an earlier segment" in refusal(f"segments: [{review}, {{name: b, run: make}}]")

"""Chain and input files as people really save them."""

import io
import random
from pathlib import Path

import pytest

from executor.chain.load import MAX_BYTES, check_input, load_chain, read_input
from executor.errors import UsageError
from tests.executor.chain.test_load import EVERY_KEY, chain_of

CLEAN = """\
name: 修复
isolate: true
segments:
  - name: 计划
    prompt: |
      第一行：{{input}}
      第二行
    allow_tools: [Read, Bash]
"""
SECRET = "sk-ant-3f9a8b7c"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param("\ufeff" + CLEAN, id="BOM"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="CR"),
        pytest.param(CLEAN.rstrip(), id="no last newline"),
        pytest.param(f"---\n{CLEAN}---\n# nothing\n", id="document marks"),
        pytest.param(CLEAN.replace("isolate: true", "isolate:\tYes\t"), id="tabs inside a line"),
        pytest.param(CLEAN.replace("true", '"True"'), id="quoted boolean"),
    ],
)
def test_a_saved_file_means_the_same_as_a_clean_one(load, saved):
    assert load(saved.encode()).chain == load(CLEAN).chain


@pytest.mark.parametrize("text", ["no", "on", "true", "1.10", "007", "0x1f", "1e3", "12:30", "2026-01-02"])
def test_what_looks_like_a_number_or_boolean_stays_the_text_that_was_written(load, text):
    [segment] = load(chain_of(f"name: {text}", f"run: {text}", f"env: {{ON: {text}}}")).chain.segments
    assert (segment.name, segment.run, segment.env) == (text, text, {"ON": text})


def test_a_tilde_in_a_list_is_a_path_and_not_nothing(load):
    assert load(chain_of("run: make", "allow_paths: [~]")).chain.segments[0].allow_paths[0].path == "~"


@pytest.mark.parametrize("holder", ["x-shared", "defaults"])
def test_anchors_and_merge_keys_mean_what_they_expand_to(load, holder):
    shared = load(f"""\
        {holder}:
          one: &one {{profile: cheap, allow_tools: &tools [Read], timeout: 1m}}
          two: &two {{profile: strong, max_turns: 3}}
        segments:
          - {{timeout: 2m, <<: [*one, *two], prompt: A}}
          - {{allow_tools: *tools, prompt: B}}
        """)
    spelled_out = load("""\
        segments:
          - {profile: cheap, allow_tools: [Read], timeout: 2m, max_turns: 3, prompt: A}
          - {allow_tools: [Read], prompt: B}
        """)
    assert shared.chain == spelled_out.chain


def test_an_anchor_does_not_excuse_a_mistyped_key(refusal):
    assert "Did you mean `isolate`?" in refusal("isolated: &yes true\nsegments: [{run: make, review: *yes}]")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "gbk"])
def test_another_encoding_is_named_as_the_cause(refusal, encoding):
    assert refusal(CLEAN.encode(encoding)).startswith("my.chain.yaml:1: This is not UTF-8 text")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\tprofile: x", "tab"),
        ("    prompt: {{input}}", "needs quotes"),
        ("    prompt: {{input}} and more", "needs quotes"),
        ("    prompt: Task: fix it", "in quotes"),
        ("    prompt: `make` it", "in quotes"),
        ('    prompt: "C:\\Users\\me"', "single quotes"),
        ('    prompt: "a\\0b"', "NUL"),
        ("    prompt: a\x1b[0m", "U+001B"),
        ("    run: ! grep TODO src", "as a tag"),
        ("    run: !!python/name:os.system x", "as a tag"),
        ("    allow_hosts: [*.example.com]", "in quotes"),
        ("    allow_tools: [Read, Write", "Close the bracket"),
        ("    allow_tools: *missing", "no anchor"),
        ("    allow_tools: &loop [*loop]", "no anchor"),
        ("    <<: text", "takes a mapping"),
        ("    profile：cheap", "plain colon"),
        ("    profile:\xa0cheap", "no-break"),
        ("```", "Markdown fence"),
        ("   profile: x", "indentation"),
        ("--- {name: other}", "second YAML document"),
        (f'    env: {{TOKEN: "{SECRET}}}', "Close the quote"),
        (f"    env: {{TOKEN: {SECRET}: x}}", "not valid YAML"),
        (f"    env: {{TOKEN={SECRET}}}", "NAME: value"),
        (f"    env: {{ANTHROPIC_API_KEY: {SECRET}}}", "may not set"),
        (f"    env: TOKEN={SECRET}", "must be a mapping"),
        (f"    api_key: {SECRET}", "Unknown key `api_key`"),
    ],
)
def test_what_cannot_be_read_gets_its_line_and_cause_and_no_secret_is_quoted(refusal, line, cause):
    message = refusal(f"isolate: true\nsegments:\n  - name: 计划\n{line}\n    review: true\n".encode())
    assert any(each.startswith("my.chain.yaml:4: ") and cause in each for each in message.splitlines()), (
        message
    )
    assert SECRET not in message


@pytest.mark.parametrize(
    ("colon", "cause"), [(":\xa0", "YAML takes no no-break"), ("：", "This colon is full")]
)
def test_a_look_alike_is_named_though_the_parser_fails_a_line_later(refusal, colon, cause):
    assert refusal(CLEAN.replace(": ", colon, 1)).startswith(f"my.chain.yaml:1: {cause}")


def test_no_damage_to_a_file_crashes_the_loader(load):
    chance = random.Random(1)
    pieces = [*"[]{}:,-&*!|>'\"#%?~\n\t \\\x85\u2028", "<<", ": ", "{{", "}}", "&a ", "*a", "\n  - ", "名"]
    outcomes = set()
    for _ in range(600):
        start = chance.randrange(len(EVERY_KEY))
        text = EVERY_KEY[:start] + chance.choice(pieces) + EVERY_KEY[start + chance.choice((0, 1, 9, 40)) :]
        try:
            outcomes.add(type(load(text.encode()).chain).__name__)
        except UsageError as error:
            assert str(error).startswith("my.chain.yaml:")
            outcomes.add("refused")
    assert outcomes == {"Chain", "refused"}


def test_a_file_at_each_limit_loads_and_one_past_it_is_refused(load, refusal):
    full = CLEAN.encode().ljust(MAX_BYTES, b"#")
    assert load(full).chain.name == "修复"
    assert "limit of 1 MB" in refusal(full + b"#")
    assert len(load("segments:\n" + "- run: make\n" * 200).chain.segments) == 200
    assert "limit of 200" in refusal("segments:\n" + "- run: make\n" * 201)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "x-0: &a0 [x]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 15)),
            "aliases",
        ),
        (f"x-0: &a {'x' * 500_000}\nx-1: [{'*a,' * 100}]", "aliases"),
        ("segments: " + "[" * 100 + "]" * 100, "nested"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000)), "nested"),
        (chain_of("prompt: '" + "{{input}}" * 101 + "'"), "at most 100 placeholders"),
    ],
    ids=["many values", "long text", "deep", "deep by aliases", "many placeholders"],
)
def test_a_small_file_that_would_grow_huge_is_refused(refusal, text, cause):
    assert cause in refusal(text)


def test_a_flood_of_problems_is_cut_short(refusal):
    lines = refusal("segments: [run: make]\n" + "".join(f"key{n}: 1\n" for n in range(5000))).splitlines()
    assert (len(lines), lines[-1]) == (51, "my.chain.yaml: Only the first 50 are shown.")


@pytest.mark.parametrize("name", ["missing.yaml", "."])
def test_a_path_that_is_no_file_is_named(tmp_path, name):
    with pytest.raises(UsageError, match="Cannot read the chain file"):
        load_chain(tmp_path / name)
    with pytest.raises(UsageError, match="Cannot read the input file"):
        read_input(str(tmp_path / name))


@pytest.fixture(params=["file", "stdin"])
def given(request, tmp_path, monkeypatch):
    def given(content):
        if request.param == "stdin":
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content), encoding="cp1252"))
            return read_input("-")
        Path(tmp_path, "task.txt").write_bytes(content)
        return read_input(str(tmp_path / "task.txt"))

    return given


def test_input_is_read_the_same_with_a_bom_and_crlf(given):
    assert given("\ufeff修复\r\n登录\r\n".encode()) == "修复\n登录\n"


def test_input_that_is_not_utf8_or_too_long_is_refused(given):
    assert len(given(b"x" * MAX_BYTES)) == MAX_BYTES
    with pytest.raises(UsageError, match="limit of 1 MB"):
        given(b"x" * (MAX_BYTES + 1))
    with pytest.raises(UsageError, match=":2: This is not UTF-8"):
        given("one\ncafé".encode("cp1252"))


@pytest.mark.parametrize(
    ("prompt", "text", "cause"),
    [
        ("{{ input }}", None, "Give it with --input"),
        ("Hello", "task", "No prompt uses"),
        ('{{"{{"}}input}}', "task", "No prompt uses"),
        ("{{input}}", " \n", "empty"),
        ("{{input}}", "caf\udce9", "not UTF-8"),
        pytest.param("{{input}}", "字" * (MAX_BYTES // 2), "limit of 1 MB", id="too long"),
    ],
)
def test_input_and_its_placeholder_must_go_together(load, prompt, text, cause):
    with pytest.raises(UsageError, match=cause):
        check_input(load(chain_of(f"prompt: '{prompt}'")).chain, text)

"""What ordinary projects and agents do, and must be able to do in the sandbox as they can outside."""

import io
import json
import tarfile

import pytest

from executor.agent.scripted import Call
from executor.agent.stream_lines import MAX_STRING, event_lines
from tests.helpers.servers import Server, supplied_network, write_certificate
from tests.helpers.steps import check, sh
from tests.helpers.support import bash, read, use_image, write

pytestmark = pytest.mark.posix

SHELL = {"name": "edit", "allow_tools": ["Read", "Write", "Edit", "Bash"]}
PLAYWRIGHT = {
    "playwright.config.js": """module.exports = {
        webServer: {command: "python3 -m http.server 8123", url: "http://localhost:8123"},
        use: {launchOptions: {executablePath: "/usr/bin/chromium"}}, outputDir: "/tmp/results"};""",
    "page.spec.js": """const {test, expect} = require("@playwright/test");
        test("page", async ({page}) => {
            await page.goto("http://localhost:8123/README.md");
            await expect(page.locator("body")).toContainText("A project");
        });""".replace("README.md", "page.html"),
    "page.html": "<p>A project",
}
JAVA = """class Fetch { public static void main(String[] urls) throws Exception {
    System.out.write(new java.net.URL(urls[0]).openStream().readAllBytes()); System.out.flush(); } }"""
POM = "<project><modelVersion>4.0.0</modelVersion>{}</project>"
PARENT = "<groupId>g</groupId><artifactId>parent</artifactId><version>1</version>"
REPOSITORY = (
    "<repositories><repository><id>central</id><url>https://provider.test/</url></repository></repositories>"
)


@pytest.mark.docker
def test_a_closed_port_refuses_and_playwright_serves_a_page_to_chromium(boxed, user, engine):
    use_image(user, engine, "ccr-test-runtimes")
    user.commit(boxed.repo, PLAYWRIGHT)
    closed = "curl -s http://localhost:8123/ || [ $? = 7 ]"
    script = f"{closed}\n[ $(df -m --output=size /dev/shm | tail -1) -ge 512 ]\nplaywright test"
    with_a_host_port = check("! curl -s http://localhost:8123/", "other", allow_hosts=["localhost:9"])
    run = boxed.run(check(script, env={"NODE_PATH": "/opt/node/node_modules"}), with_a_host_port)
    assert "1 passed" in run.ended(0, "no-changes").stderr and "DENIED localhost" not in run.stderr


def answer_as_registries(handler):
    archive, manifest = io.BytesIO(), b'{"name": "tiny", "version": "1.0.0"}'
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(manifest)
        tar.addfile(member, io.BytesIO(manifest))
    version = {**json.loads(manifest), "dist": {"tarball": "https://provider.test/tiny/-/tiny-1.0.0.tgz"}}
    listing = {"name": "tiny", "versions": {"1.0.0": version}, "time": {"1.0.0": "2020-01-01T00:00:00Z"}}
    files = {
        "/tiny": json.dumps(listing).encode(),
        "/tiny/-/tiny-1.0.0.tgz": archive.getvalue(),
        "/g/parent/1/parent-1.pom": POM.format(f"{PARENT}<packaging>pom</packaging>").encode(),
        "/page": b"FETCHED_PAGE",
    }
    handler.reply(
        *((200, files[handler.path], {"content-type": "text/plain"}) if handler.path in files else (404, b""))
    )


@pytest.mark.docker
def test_java_maven_yarn_and_webfetch_reach_an_allowed_host_and_no_other(boxed, user, model, engine):
    use_image(user, engine, "ccr-test-runtimes")
    files = {
        "Fetch.java": JAVA,
        "pom.xml": POM.format(f"<parent>{PARENT}</parent><artifactId>child</artifactId>{REPOSITORY}"),
        "package.json": '{"dependencies": {"tiny": "1.0.0"}}',
        ".yarnrc.yml": "npmRegistryServer: https://provider.test\nenableTelemetry: false\n",
    }
    user.commit(boxed.repo, files)
    fetches = [
        Call("WebFetch", {"url": f"https://{host}/page", "prompt": "What is it?"})
        for host in ("provider.test", "other.test")
    ]
    model.scripts = {"<edit>": fetches}
    tools = check(
        "java Fetch.java https://provider.test/page | grep FETCHED_PAGE\nmvn -B -q validate\nyarn install",
        recheck=False,
    )
    authority = write_certificate(user.root / "authority.pem")
    with Server(answer_as_registries, certificate=authority) as site:
        env = supplied_network(user, {"provider.test": "11.1.1.1"}, site.port) | {
            "SSL_CERT_FILE": str(authority)
        }
        segments = (
            each | {"allow_hosts": ["provider.test"]}
            for each in ({"name": "edit", "allow_tools": ["WebFetch"]}, tools)
        )
        run = boxed.run(*segments, env=env).ended(0, "passed")

    assert any("FETCHED_PAGE" in json.dumps(request.body) for request in model.requests)
    assert "DENIED other.test" in run.stderr
    assert {"/g/parent/1/parent-1.pom", "/tiny/-/tiny-1.0.0.tgz"} <= {
        request.target for request in site.requests
    }


@pytest.mark.docker
def test_packages_that_are_baked_into_the_images_own_home_stay_beside_new_ones(boxed, user, engine):
    use_image(user, engine, "ccr-test-runtimes")
    add = 'echo > "$(python3 -m site --user-site)/added.py"'
    boxed.run(sh(add), check("python3 -c 'import mcp, added'")).ended(0, "no-changes")


@pytest.mark.docker
def test_the_containers_own_folders_are_the_agents_and_its_libraries_can_be_read(boxed, model):
    lock = 'rm -f "$(git rev-parse --git-dir)/index.lock" .git/index.lock'
    allowed = [
        *(write(f"{folder}/x") for folder in ("~", "/var/tmp", "/dev/shm", "/ccr/cache")),
        bash("mkdir ~/.config"),
    ]
    allowed += [read("/usr/lib/os-release"), bash(lock), bash("ls ..")]
    refused = [read("/etc/passwd"), write("/usr/lib/x"), write(boxed.repo.parent / "x"), write(".git/config")]
    model.scripts = {"<edit>": allowed + refused}
    boxed.run(SHELL).ended(0, "no-changes")
    results = model.requests[-1].results
    assert ["Blocked" in each or "rror" in each for each in results] == [False] * len(allowed) + [True] * len(
        refused
    )


def test_everyday_commands_work_and_the_advice_for_rm_does_too(both, model, user):
    library = user.repo({"library.txt": "x"}, "library")
    both.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor")
    user.commit(both.repo, {"sub/c.txt": "c", "sub/d/keep": ""})
    commands = [
        "ls .. >/dev/null && ln -s ../c.txt sub/d/link && cat sub/d/link",
        "git submodule update --init --recursive 2>/dev/null && cat vendor/library.txt",
        "[ ! -e build ] || rm -r build; echo $?",
        "[[ :$PATH == *:/x:/* ]] && git --version >/dev/null && echo /x",
        'out=build; echo; rm -rf "$out"/*',
    ]
    model.scripts = {"<edit>": list(map(bash, commands))}
    run = both.run({**SHELL, "env": {"PATH": "/x:$PATH", "OTHER": "$HOME/x"}}).ended(0, "passed")
    *results, refusal = model.requests[-1].results
    assert results == ["c", "x", "0", "/x"]
    assert '`rm -rf "$out"/*`' in refusal and "`[ ! -e PATH ] || rm -r PATH`" in refusal
    assert "`OTHER` gets the text $HOME as it stands" in run.stderr


def test_a_shell_call_has_the_segments_time_and_a_background_server_ends_with_it(both, model):
    serve = Call(
        "Bash",
        {"command": "python3 -m http.server 0 --bind 127.0.0.1 2>&1 >/dev/null", "run_in_background": True},
    )
    model.scripts = {"<edit>": [serve, bash("pgrep -fc 'http[.]server 0'")]}
    both.run({**SHELL, "timeout": "30m"}).ended(0, "no-changes")
    started, count = model.requests[-1].results
    assert "running in background" in started and int(count) > 0
    assert (both.processes(), both.containers()) == ([], [])
    (shell,) = (tool for tool in model.requests[0].body["tools"] if tool["name"] == "Bash")
    assert "default 1800000" in shell["description"]


def test_a_one_line_edit_of_a_file_of_36_mb(host, model, user):
    user.commit(host.repo, {"big.txt": "first\n" + f"{'x' * 99}\n" * 360_000})
    edit = Call("Edit", {"file_path": "big.txt", "old_string": "first", "new_string": "changed"})
    model.scripts = {"<edit>": [Call("Read", {"file_path": "big.txt", "limit": 1}), edit]}
    host.run(SHELL).ended(0, "passed")
    assert host.git("diff", "--numstat", "HEAD~") == "1\t1\tbig.txt"


@pytest.mark.parametrize("size", [65_533, 65_534, 65_535, 65_536, 65_537, 65_538])
def test_a_long_string_is_cut_wherever_a_piece_ends_and_the_event_stays_whole(size):
    line = json.dumps({"file": 'é"\\' * 400_000, "after": ["kept", 1]}).encode() + b"\n"
    pieces = [("stdout", line[start : start + size]) for start in range(0, len(line), size)]
    (event,) = map(json.loads, event_lines(pieces, print))
    assert (
        event["after"] == ["kept", 1] and event["file"].endswith("[cut]") and len(event["file"]) < MAX_STRING
    )

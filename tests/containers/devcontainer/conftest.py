"""Brings generated recipes up with the real Dev Containers CLI."""

import json
import os
import shutil
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from containers.devcontainer.recipe import requirements
from executor.agent.scripted import ScriptedModel
from tests.helpers.servers import Server
from tests.helpers.support import CCR, KEY, User, write_files

PROXY_PASSWORD = "proxy-password-5c1e"
# Like the well-known dev images, this base has a user 1000 and a sudo.
BASE = """\
FROM {image}
LABEL ccr.test={mark}
COPY . /wheels
ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels
RUN useradd --uid 1000 other && cp /bin/true /usr/bin/sudo
USER other
"""


@pytest.fixture(scope="module")
def base_image(engine, download, tmp_path_factory):
    """The test image plus the recipe's wheels, since a build has no network on the test engine.

    Whatever is built on it, or run from it, inherits its label and is removed with it.
    """
    mark, folder = uuid.uuid4().hex[:12], tmp_path_factory.mktemp("base")
    wheels = download("-".join(requirements()), "--no-deps", "--only-binary=:all:", *requirements())
    shutil.copytree(wheels, folder, dirs_exist_ok=True)
    write_files(folder, {"Dockerfile": BASE.format(image=os.environ["CCR_IMAGE"], mark=mark)})
    tag, ours = f"ccr-test-devcontainer:{mark}", {"label": f"ccr.test={mark}"}
    try:
        engine.images.build(path=str(folder), tag=tag, forcerm=True, network_mode="none")
        shutil.rmtree(folder)
        yield tag
    finally:
        for container in engine.api.containers(all=True, filters=ours):
            engine.api.remove_container(container, force=True)
        while images := engine.api.images(all=True, filters=ours):
            parents = {image["ParentId"] for image in images}
            leaf = next(image for image in images if image["Id"] not in parents)
            engine.api.remove_image(leaf["Id"], force=True)


class Devcontainer:
    def __init__(self, engine, user, model, allowed):
        self.engine, self.user, self.model, self.allowed = engine, user, model, allowed
        self.repo = user.repo(name="我的 项目")  # every box has this name, of which Compose can use nothing
        self.label = f"com.docker.compose.project.working_dir={self.repo}/.devcontainer"

    def cli(self, command, *args, **options):
        compose = f"--docker-compose-path={shutil.which('docker-compose')}"
        return self.user.run(
            "devcontainer", command, f"--workspace-folder={self.repo}", compose, *args, **options
        )

    def up(self):
        done = self.cli("up", check=True)
        return done.stdout + done.stderr

    def container(self, service):
        labels = [self.label, f"com.docker.compose.service={service}"]
        (found,) = self.engine.containers.list(all=True, filters={"label": labels})
        return found

    def sh(self, command, user="dev"):
        return self.user.run("docker", "exec", "-u", user, self.container("dev").id, "bash", "-c", command)

    def claude(self, *steps, flags=(), env=()):
        """Play `steps`, and return what each tool call gave."""
        prompt = f"<{uuid.uuid4().hex}>"
        self.model.scripts[prompt] = steps
        claude = ["claude", "--dangerously-skip-permissions", *flags, "-p"]
        self.cli("exec", "env", *env, *claude, input=prompt, check=True)
        return [request for request in self.model.requests if prompt in request.prompt][-1].results

    def fetch(self, url, *options):
        return self.sh(f"curl -sS --max-time 20 --noproxy '' {' '.join(options)} {url} 2>&1").stdout

    def compose(self, *args):
        command = ["docker-compose", "-f", ".devcontainer/compose.yaml", *args]
        return self.user.run(*command, cwd=self.repo, check=True).stdout


@contextmanager
def generated(engine, root, base_image, variable, *options):
    user = User(root.resolve())
    user.env["PATH"] = f"{Path(CCR).parent}{os.pathsep}{user.env['PATH']}"
    proxy = f"http://me:{PROXY_PASSWORD}@127.0.0.1:1"
    proxies = dict.fromkeys(("httpProxy", "httpsProxy", "ftpProxy", "allProxy"), proxy)
    write_files(user.home, {".docker/config.json": json.dumps({"proxies": {"default": proxies}})})
    write_files(
        user.home, {".gitconfig": "[user]\nname = Test\nemail = t@example.com\n[safe]\ndirectory = *\n"}
    )
    with ScriptedModel(key=KEY) as model, Server() as allowed:
        user.profile("scripted", model.url, variable=variable, model="the-profiles-model")
        box = Devcontainer(engine, user, model, allowed)
        hosts = [f"--allow-host={host}" for host in [f"127.0.0.1:{allowed.port}"] * 2 + ["dead.invalid"]]
        init = ["devcontainer", "init", "--profile=scripted", f"--image={base_image}", *hosts, *options]
        user.ccr(*init, cwd=box.repo, check=True)
        # The one change to the recipe: the gateway shares the loopback that the test's servers are on.
        compose = box.repo / ".devcontainer/compose.yaml"
        compose.write_text(
            compose.read_text().replace("\n  gateway:\n", "\n  gateway:\n    network_mode: host\n")
        )
        user.commit(box.repo, {}, "Add a dev container")
        if os.getuid() == 0:  # the CLI gives dev the uid of any user but root
            user.run("chown", "-R", "1000:1000", box.repo, check=True)
        try:
            yield box
        finally:
            box.compose("down", "--volumes", "--timeout=0")


@pytest.fixture(scope="module")
def box(engine, tmp_path_factory, base_image):
    with generated(engine, tmp_path_factory.mktemp("box"), base_image, "ANTHROPIC_API_KEY") as box:
        box.log = box.up()
        yield box


@pytest.fixture
def generate(engine, tmp_path_factory, base_image):
    """Makes a recipe of the test's own, not yet started."""
    with ExitStack() as stack:
        root = tmp_path_factory.mktemp("box")
        yield lambda *options: stack.enter_context(generated(engine, root, base_image, *options))

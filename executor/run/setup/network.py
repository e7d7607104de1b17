"""What a segment's `network` and `allow_hosts` let it reach."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from containers.gateway import ANY_PUBLIC_HOST, HostRule
from executor.chain.schema import Segment
from executor.run.record.state import ReachedHost, RunState, SetupNetwork
from executor.workspace.protocol import Workspace
from executor.workspace.safe_files import parents_of

MAX_REACHED = 200
_NAMES_A_REGISTRY = re.compile(r"""^\s*["']?(registry|npmRegistryServer)\b""", re.MULTILINE)


@dataclass(frozen=True)
class NetworkAccess:
    hosts: list[HostRule]
    variables: dict[str, str]

    def as_used(self, reached: Iterable[tuple[str, int]]) -> SetupNetwork:
        """Return what `network: setup` grants later: only the hosts that were reached.

        A host that no rule named exactly may still resolve to public addresses only.
        """
        named = [rule for rule in self.hosts if not (rule.wildcard or rule.public_only)]
        hosts = [
            ReachedHost(host=host, port=port, public_only=not any(rule.matches(host, port) for rule in named))
            for host, port in sorted(reached)
        ]
        return SetupNetwork(hosts=hosts, variables=self.variables)


def network_of_setup(state: RunState) -> Literal["none", "public"]:
    setup = state.chain.setup
    return (setup and setup.network) or ("none" if state.untrusted else "public")


def network_access(state: RunState, segment: Segment, workspace: Workspace) -> NetworkAccess:
    hosts, variables = [entry.rule for entry in segment.allow_hosts], {}
    if state.contained and segment.network == "setup":
        known = state.setup_network
        hosts += (HostRule(each.host, each.port, public_only=each.public_only) for each in known.hosts)
        variables = known.variables
    elif state.contained and segment.network == "public":
        from executor.run.setup.indexes import users_indexes

        pip, npm = users_indexes()
        hosts += [*pip.hosts, *npm.hosts, ANY_PUBLIC_HOST]
        # A variable would win over the project's own choice.
        variables = pip.variables | ({} if _names_a_registry(workspace) else npm.variables)
    return NetworkAccess(hosts, variables)


def _names_a_registry(workspace: Workspace) -> bool:
    folders = ["", *parents_of(f"{workspace.location.subdir}/")]
    paths = (
        posixpath.join(folder, name) for folder in folders for name in (".npmrc", ".yarnrc", ".yarnrc.yml")
    )
    return any(_NAMES_A_REGISTRY.search(workspace.read_committed(path, 1 << 16) or "") for path in set(paths))

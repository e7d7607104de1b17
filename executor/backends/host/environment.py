"""The environment that a segment starts from. It is built from short lists, so no secret gets in."""

import os
import re
import sys
from collections.abc import Collection, Mapping

from containers import ca_variables
from executor.programs import find_program

_USER = "HOME USER LOGNAME LANG LANGUAGE TZ XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME"
_TOOLCHAINS = """
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOPATH GOROOT GOBIN GOMODCACHE JAVA_HOME MAVEN_HOME
    GRADLE_USER_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR ASDF_DATA_DIR
    MISE_DATA_DIR CC CXX PKG_CONFIG_PATH LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR
"""
_WINDOWS = """
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERNAME USERPROFILE HOMEDRIVE HOMEPATH APPDATA
    LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 COMMONPROGRAMFILES PSMODULEPATH
    PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS INCLUDE LIB LIBPATH
"""
_KEPT = {*f"{_USER} {_TOOLCHAINS} {_WINDOWS}".split(), *ca_variables.COMMON, ca_variables.FOLDER}
_LOCALE = re.compile("LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME)")


def host_environment(host: Mapping[str, str], tmp: str, also: Collection[str] = ()) -> dict[str, str]:
    """Return the variables of `host` that a segment gets.

    They are the user's home folder and toolchains, those named in `also`, and the proxy unless its URL holds
    a password.
    """
    kept = _KEPT.union(also)
    env = {name: value for name, value in host.items() if name in kept or _LOCALE.fullmatch(name)}
    env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(host)))
    env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), tmp)
    for name in ("http_proxy", "https_proxy"):
        url = host.get(name) or host.get(name.upper())
        if url and "@" not in url:
            env |= _both_cases(name, url)
    direct = host.get("no_proxy") or host.get("NO_PROXY")
    env |= _both_cases("no_proxy", "*" if direct == "*" else f"127.0.0.1,localhost,{direct or '::1'}")
    if sys.platform == "win32":
        # Otherwise a git.exe in the repository is found before the one on PATH.
        env["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    else:
        # The guard reads commands as bash does, so the user's own shell must not run them.
        env["SHELL"] = find_program("bash") or "/bin/bash"
    return env


def _both_cases(name: str, value: str) -> dict[str, str]:
    # Programs disagree on the case of the proxy variables. Windows ignores it.
    return {name.upper(): value} if sys.platform == "win32" else {name: value, name.upper(): value}

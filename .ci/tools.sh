#!/bin/sh
# Installs the tools that Debian lacks under RIG, and links them into RIG/bin:
# the Dev Containers CLI, Docker Compose, PowerShell, actionlint and gh.
# The newest git goes into RIG/new-git/bin, which only the tests that are run on it have on their PATH.
# Usage: tools.sh RIG
set -eu
rig=$(realpath -m "${1:?usage: tools.sh RIG}")
cli=$rig/devcontainer/node_modules/.bin/devcontainer
conda=$rig/conda/bin

[ -x "$cli" ] || npm install --prefix "$rig/devcontainer" --no-audit --no-fund @devcontainers/cli@0.91
[ -x "$conda/gh" ] || MAMBA_ROOT_PREFIX=$rig/mamba micromamba create --yes --quiet --prefix "$rig/conda" \
    --channel conda-forge docker-compose powershell actionlint gh
# Never kept from an earlier run: it is there to show what each new release changes.
"$(dirname "$0")/remove.sh" "$rig/new-git"
MAMBA_ROOT_PREFIX=$rig/mamba micromamba create --yes --quiet --prefix "$rig/new-git" --channel conda-forge 'git>=2.55'

mkdir -p "$rig/bin"
ln -sf "$cli" "$conda/docker-compose" "$conda/actionlint" "$conda/gh" "$rig/bin/"
# conda's PowerShell finds .NET only through a variable that activating its environment would set.
printf '#!/bin/sh\nDOTNET_ROOT="%s" exec "%s" "$@"\n' "$rig/conda/lib/dotnet" "$conda/pwsh" >"$rig/bin/pwsh"
chmod +x "$rig/bin/pwsh"

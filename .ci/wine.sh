#!/bin/bash
# Installs this checkout's ccr, with Windows wheels, into the bed that windows-bed.sh built,
# then runs pytest there as win32.
# Usage: wine.sh BED [PYTEST ARGUMENT...]
set -euo pipefail
bed=$(realpath "${1:?usage: wine.sh BED [PYTEST ARGUMENT...]}")
shift
cd "$(dirname "$0")/.."

win() {
    env -i PATH=/usr/bin:/bin LANG=C.UTF-8 \
        CLAUDE_CODE_GIT_BASH_PATH="Z:${bed//\//\\}\\msys\\Library\\usr\\bin\\bash.exe" \
        "$bed/win" "$@" </dev/null 2>&1 | cat
}

.ci/remove.sh "$bed/dist" "$bed/checkout"
python3 -m pip wheel --quiet --no-deps --wheel-dir "$bed/dist" .
python3 -m pip install --quiet --upgrade --platform win_amd64 --python-version 3.11 --only-binary=:all: \
    --target "$bed/py/Lib/site-packages" "$bed"/dist/*.whl pip pytest-timeout pytest-xdist hypothesis jsonschema
# Wine's user may have no way into this checkout, so the tests run in a copy.
mkdir "$bed/checkout"
git ls-files -z --cached --others --exclude-standard | tar --null -T - -c | tar -C "$bed/checkout" -x
chown -R ccr-wine: "$bed/checkout" "$bed/py"
cd "$bed/checkout"
# Only a Windows pip makes ccr.exe.
win python -m pip install --quiet --no-index --no-deps --force-reinstall --no-warn-script-location "$bed"/dist/*.whl
win python -m pytest -p no:cacheprovider "$@"

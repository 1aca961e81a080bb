#!/usr/bin/env bash
# Installs the last commit outside the checkout, and runs installed.py there: `make test-install`.
# The wheel is installed without extras and the git URL with them. Each is tried with the lowest and with the newest
# dependencies that pyproject.toml allows. Arguments choose among `lowest-direct` and `highest`.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
uv=${UV:-uv}
commit=$(git -C "$root" rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git -C "$root" archive "$commit" | tar -x -C "$scratch"
cd "$scratch"
"$uv" build -q --out-dir dist # the wheel is built from the source archive, so that is tried too
rm -r src
(($#)) || set -- lowest-direct highest

# Into a new environment. pyproject.toml is named too, so that uv counts its dependencies as direct ones.
install() {
    rm -rf env
    "$uv" venv -q --python "${PYTHON:-python3}" env
    "$uv" pip install -q --python env --resolution "$resolution" -r pyproject.toml "$@"
    "$uv" pip freeze -q --python env | paste -s -d ' '
    "$uv" pip install -q --python env pytest hypothesis
}
check() { env/bin/python -m pytest -q --tb=short --basetemp work -p no:cacheprovider tests/release/installed.py "$@"; }

for resolution; do
    echo "== $resolution, from the wheel"
    install dist/*.whl
    check -k 'not extra'

    echo "== $resolution, from the git URL"
    install --extra cluster --extra dicom --extra server "fairmark[cluster,dicom,server] @ git+file://$root@$commit"
    FAIRMARK_NO_SKIPS=1 check
done

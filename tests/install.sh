#!/usr/bin/env bash
# Installs the last commit in a new environment, from a wheel and then from git, and runs both jobs outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$checkout" clone
python -m build --outdir dist clone > build.log 2>&1 || { cat build.log; exit 1; }
python -m venv env
export PATH="$scratch/env/bin:/usr/bin:/bin" TOMOKIT_CACHE="$scratch/kernels"
unset MANPATH PYTHONPATH

for requirement in "$(echo dist/*.whl)[plot]" "git+file://$checkout"; do
    pip install --quiet --no-compile "$requirement"
    (
        cd "$(mktemp -d -p "$scratch")"
        "$checkout/tests/demo.sh"
        awk '$1 == "procrustes" && $2 < 0.02 { good = 1 } END { exit !good }' layout-scores.tsv
        awk '$1 == "gene_r2" && $2 > 0.3 { good = 1 } END { exit !good }' volume-scores.tsv
        for page in embed tomokit tomokit-formats; do
            [[ $(man -w "$page") == "$scratch"/env/* ]]
        done
    )
    pip uninstall --quiet --yes tomokit  # its dependencies stay for the next round
    echo "ok: $requirement"
done

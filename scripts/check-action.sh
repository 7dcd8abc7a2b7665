#!/usr/bin/env bash
# Checks action.yml and the workflows with actionlint and zizmor, then runs the Action with its real installation step.
# A linter that is not on the PATH is installed in a scratch folder: actionlint with micromamba or Go, zizmor with pip.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PATH="$PATH:$scratch/conda/bin:$scratch/go:$scratch/python/bin"

if ! command -v actionlint >/dev/null; then
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$scratch/conda" --channel conda-forge actionlint=1.7.12
  elif command -v go >/dev/null; then
    GOBIN="$scratch/go" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
  else
    echo "actionlint is needed, or micromamba or Go to install it" >&2
    exit 2
  fi
fi
if ! command -v zizmor >/dev/null; then
  python3 -m venv "$scratch/python"
  "$scratch/python/bin/pip" install --quiet --disable-pip-version-check zizmor==1.33.1
fi

# actionlint reads only workflows, so the Action's steps and outputs are given to it as one.
node --input-type=module >"$scratch/action-steps.yml" <<'JS'
import { readFileSync } from "node:fs";
import { parse, stringify } from "yaml";
const action = parse(readFileSync("action.yml", "utf8"));
const mapped = (table, change) => Object.fromEntries(Object.entries(table).map(([key, it]) => [key, change(it)]));
const inputs = mapped(action.inputs, () => ({ type: "string" }));
const job = { "runs-on": "ubuntu-latest", outputs: mapped(action.outputs, (it) => it.value), steps: action.runs.steps };
console.log(stringify({ on: { workflow_call: { inputs } }, jobs: { action: job } }));
JS
actionlint .github/workflows/*.yml "$scratch/action-steps.yml"
zizmor --offline --quiet --strict-collection action.yml .github/workflows

CACHELINT_TEST_INSTALL=1 npx vitest run test/action -t 'one job builds'

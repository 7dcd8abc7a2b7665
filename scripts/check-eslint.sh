#!/usr/bin/env bash
# Usage: check-eslint.sh TARBALL, where `npm pack` has made the tarball.
# Installs the packed package beside ESLint 9, ESLint 10 and oxlint. Each must find a defect that spans two files.
set -euo pipefail
tarball=$(realpath "${1:?give the tarball that npm pack has made}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir -p "$scratch/project/src"
cd "$scratch/project"
echo '{ "private": true, "type": "module" }' >package.json
npm install --prefer-offline --no-audit --no-fund --loglevel=error "$tarball" \
  eslint@10 eslint9@npm:eslint@9 typescript-eslint@8 oxlint@1.99

for extension in js ts; do
  cat >"src/$extension-header.$extension" <<'JS'
export const header = () => `Now: ${new Date().toISOString()}`;
JS
  cat >"src/$extension-agent.$extension" <<JS
import Anthropic from "@anthropic-ai/sdk";
import { header } from "./$extension-header.js";
export function ask(messages) {
  const text = header() + "$(printf 'Answer from the policy alone. %.0s' {1..900})";
  const system = [{ type: "text", text, cache_control: { type: "ephemeral" } }];
  return new Anthropic().messages.create({ model: "claude-sonnet-5-5", max_tokens: 9, system, messages });
}
JS
done
cat >eslint.config.mts <<'JS'
import cachelint from "cachelint/eslint";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";
export default defineConfig({ files: ["**/*.ts"], extends: [typescript.configs.base] }, cachelint.configs.recommended);
JS
cp eslint.config.mts module.mjs
echo 'module.exports = [require("cachelint/eslint").configs.recommended];' >common.cjs
echo '{ "jsPlugins": ["cachelint/eslint"], "rules": { "cachelint/prefix/volatile-value": "error" } }' >.oxlintrc.json

# Arguments: the number of findings to expect, then a linter and its arguments.
check() {
  local expected=$1 status=0
  shift
  node "$@" src >report.txt 2>&1 || status=$?
  if [ "$status" != 1 ] || [ "$(grep -c 'cachelint.prefix/volatile-value' report.txt)" != "$expected" ]; then
    cat report.txt
    echo "$*: expected exit 1 with $expected findings, got exit $status" >&2
    exit 1
  fi
  echo "$*: ok"
}
for eslint in eslint eslint9; do
  check 2 "node_modules/$eslint/bin/eslint.js" --config module.mjs
  check 1 "node_modules/$eslint/bin/eslint.js" --config common.cjs
done
check 2 node_modules/oxlint/bin/oxlint --format unix

node node_modules/typescript/bin/tsc --noEmit --strict --skipLibCheck --module nodenext eslint.config.mts
node --input-type=module --eval '
  import { readFileSync } from "node:fs";
  import cachelint from "cachelint/eslint";
  for (const { meta } of Object.values(cachelint.rules)) readFileSync(new URL(meta.docs.url));'
echo "types and rule pages: ok"

#!/usr/bin/env bash
# Usage: check-install.sh TARBALL, where `npm pack` has made the tarball.
# Installs the package outside the checkout, from the tarball and from a local git URL (the last commit), with no
# compiler on PATH. Each installation must find the demo's Python and TypeScript defects.
set -euo pipefail
tarball=$(realpath "${1:?give the tarball that npm pack has made}")
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/bin"
# Git's own scripts need the text tools.
for tool in node npm git git-upload-pack sh env basename dirname sed uname; do
  ln -s "$(command -v "$tool")" "$scratch/bin/$tool"
done
bare() { PATH="$scratch/bin" "$@"; }

check() {
  local name=$1 source=$2
  mkdir "$scratch/$name"
  cd "$scratch/$name"
  echo '{ "private": true }' >package.json
  bare npm install --prefer-offline --no-audit --no-fund --loglevel=error "$source"
  cp -R node_modules/cachelint/demo sample

  local status=0
  bare node_modules/.bin/cachelint scan sample --strict >report.txt || status=$?
  if [ "$status" != 1 ] || ! grep -q -- '--> sample/.*\.py:' report.txt || ! grep -q -- '--> sample/.*\.ts:' report.txt; then
    cat report.txt
    echo "installed from $name: expected exit 1 with a finding in each language, got exit $status" >&2
    exit 1
  fi
  cp -R "$checkout/test/fixtures/late-loads" late-loads
  bare node_modules/.bin/cachelint scan late-loads --strict --fail-on never --as-of 2026-12-25 >report.txt
  if ! grep -q stale-model-gate report.txt; then
    cat report.txt
    echo "installed from $name: the gate with a regular expression was not run" >&2
    exit 1
  fi
  bare node --input-type=module --eval '
    import { scan } from "cachelint";
    const { findings } = await scan({ paths: ["sample"] });
    if (findings.length < 2) throw new Error("the library entry misses the defects of the demo");'
  echo 'import { scan } from "cachelint"; export const line: number = (await scan()).findings[0]!.location.line;' >typed.mts
  bare node node_modules/typescript/bin/tsc --noEmit --strict --skipDefaultLibCheck --module nodenext --target es2023 typed.mts
  echo "installed from $name: ok"
}

check pack "$tarball"
check git "git+file://$checkout#$(git -C "$checkout" rev-parse HEAD)"

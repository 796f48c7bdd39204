#!/usr/bin/env bash
# Builds the program of the first release at PATH, from the history of this checkout. The tests of upgrades run it.
set -euo pipefail
readonly commit=2694767
program=$(realpath "$1")
cd "$(dirname "$0")/../.."

source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git archive "$commit" | tar -x -C "$source"
go build -C "$source" -buildvcs=false -o "$program" ./cmd/replicator

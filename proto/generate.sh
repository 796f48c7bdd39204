#!/usr/bin/env bash
# Regenerates internal/api/apipb and internal/links/linkpb from the .proto files. Needs buf,
# protoc-gen-go and protoc-gen-go-grpc on PATH; docs/contributing.md gives their versions.
set -euo pipefail
cd "$(dirname "$0")/.."
buf generate proto --template proto/buf.gen.yaml

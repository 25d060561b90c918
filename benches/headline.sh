#!/usr/bin/env bash
# Measures the README's headline figure. It needs python3, and installs DuckDB under target/.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -m venv target/baseline
target/baseline/bin/pip install --quiet duckdb==2.0.1
BASELINE_PYTHON=$PWD/target/baseline/bin/python cargo bench --bench speed -- headline

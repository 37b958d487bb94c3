# shellcheck shell=bash
# --fast against the exact run: on long runs, on random kernels, and on the audit's random jobs.
/usr/bin/python3 -B tests/bench/fast_error.py build/tilesim long
/usr/bin/python3 -B tests/bench/fast_error.py build/tilesim random
scripts/audit 0:200 fast || true

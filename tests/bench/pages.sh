#!/usr/bin/env bash
# What a report adds to a comparison, and how large it is.

# report LABEL ARGUMENT...
report() {
  measure "compare: $1" build/tilesim compare "${@:2}"
  measure "compare --report: $1" build/tilesim compare "${@:2}" --report "$SCRATCH/page.html"
  echo "  the page has $(($(wc -c <"$SCRATCH/page.html") / 1000)) kB"
}

report "mlp, fused" schedules/mlp.yaml schedules/mlp-fused.yaml
if have_reference; then
  report "contest 9, 2.6 M steps" "$REFERENCE"/contest/{problems,schedules/second}/9.json
fi

# shellcheck shell=bash
# The largest row of tests/data/systolic.csv.
cat >"$SCRATCH/matmul.yaml" <<'YAML'
tensors: {a: {shape: [1024, 1024]}, b: {shape: [1024, 1024]}}
ops: [{type: matmul, inputs: [a, b], output: c}]
YAML
echo '{subgraphs: [[c]], granularities: [[1024, 1024, 1024]]}' >"$SCRATCH/one-step.yaml"
run=(build/tilesim run "$SCRATCH/matmul.yaml" "$SCRATCH/one-step.yaml" --set compute.overlap_folds=false)
# shellcheck disable=SC2016
measure "100 runs of 1024^3 on a 128x128 array" bash -c 'for _ in {1..100}; do "$@"; done' - "${run[@]}"
echo "SCALE-Sim v3 took 61 s and 908 MB for one, in another run on another machine."

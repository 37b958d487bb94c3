# shellcheck shell=bash
# The h100 preset: a step on 132 cores against a step on one, and time and memory as a matmul grows.

# matmul SIZE TILE_N TILE_M CORES
matmul() {
  cat >"$SCRATCH/matmul.yaml" <<EOF
tensors:
  a: {shape: [$1, $1], dtype: bf16}
  b: {shape: [$1, $1], dtype: bf16, layout: column_major}
ops: [{type: matmul, inputs: [a, b], output: c}]
EOF
  echo "{subgraphs: [[0]], granularities: [[$2, $3, 64]]}" >"$SCRATCH/schedule.yaml"
  measure "$1^3 in $(($1 * $1 * $1 / $2 / $3 / 64)) steps of $3x$2x64 on h100, cores=$4" \
    build/tilesim run "$SCRATCH/matmul.yaml" "$SCRATCH/schedule.yaml" --hw h100 --set "cores=$4"
}

matmul 4096 64 128 1
matmul 4096 64 128 132
matmul 4096 256 128 132
matmul 16384 256 128 132

# One token times a weight matrix, as in decoding: the weights' traffic sets the time, and a matrix
# unit has one row to work on. With `--hw schedules/narrow-mma.yaml`, `check` shows the narrow tile.
tensors:
  token:   {shape: [1, 4096], dtype: bf16}
  weights: {shape: [4096, 4096], dtype: int8}
ops:
  - {name: project, type: matmul, inputs: [token, weights], output: logits}

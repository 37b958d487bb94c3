# A transposed left operand whose k values lie side by side in fours, with K no multiple of four,
# and padded weights. `run --verify` shows that the strides are right.
tensors:
  x: {shape: [200, 150], dtype: int8, layout: column_major, pack_k: 4}
  w: {shape: [150, 300], dtype: int8, pitch: 320}
  y: {dtype: int32}
ops:
  - {name: project, type: matmul, inputs: [x, w], output: y}

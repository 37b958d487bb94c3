# Three matmuls that all read `shared`: a and b as their right operand, c as its left.
tensors:
  shared: {shape: [256, 128], dtype: bf16}
  left_a: {shape: [256, 256], dtype: bf16}
  left_b: {shape: [256, 256], dtype: bf16}
  right:  {shape: [128, 256], dtype: bf16}
ops:
  - {name: a, type: matmul, inputs: [left_a, shared], output: y_a}
  - {name: b, type: matmul, inputs: [left_b, shared], output: y_b}
  - {name: c, type: matmul, inputs: [shared, right], output: y_c}

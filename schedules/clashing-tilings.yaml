# Two ops of one pointwise chain wish for different storage tilings. `check` shows that all four
# tensors get their greatest common divisor, 4 x 32.
tensors:
  x: {shape: [256, 256], dtype: bf16}
ops:
  - {name: first, type: relu, inputs: [x], output: a, tiling: [4, 64]}
  - {name: between, type: exp, inputs: [a], output: b}
  - {name: last, type: tanh, inputs: [b], output: y, tiling: [8, 32]}

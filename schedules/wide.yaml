# A ReLU over a wide tensor. The roofline ties its two schedules, and a banked DRAM does not.
tensors:
  x: {shape: [1024, 4096], dtype: bf16}
ops:
  - {name: act, type: relu, inputs: [x], output: y}

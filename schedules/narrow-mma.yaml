# A hardware config: the npu with a matrix unit whose instruction tiles can be narrow in m.
extends: npu
compute:
  model: mma
  tiles: [[16, 16, 2], [8, 16, 2], [4, 16, 2], [2, 16, 2], [1, 16, 2]]
  macs_per_cycle: 512

# The contest's machine as one that obeys causality: double buffering, and a DRAM with a latency.
# Capacity, bandwidth and the native tile come from a contest problem.
clock: 1 GHz
element_bytes: 2
dram: {model: flat, latency: 100 ns}
dma: {buffers: 2, overlap: pipelined}
compute: {model: cost}

# The roofline's own assumptions: no latencies, and each step's transfers and compute in lockstep.
# Capacity, bandwidth and the native tile come from a contest problem.
clock: 1 GHz
element_bytes: 2
dram: {model: flat, latency: 0 cycles}
dma: {buffers: 1, overlap: lockstep}
compute: {model: cost}

# An NVIDIA H100 SXM: 132 SMs on a shared L2, which starts cold, and HBM3. docs/calibration.md has
# the command that gives the fitted figures.
extends: h100-sm
cores: 132                  # data sheet
cache:
  capacity: 25 MiB          # data sheet: half of 50 MiB, since both partitions keep a shared line
  line: 64 B                # measured: the piece in which copy.csv's narrow tiles miss
  bandwidth: 7067 B/cycle   # fitted
  latency: 332.1 cycles     # fitted, as h100-sm's dram.latency
  streams: 132              # data sheet: one for each SM
  start: cold
dram:
  capacity: 81559 MiB       # as nvidia-smi reports it: 79.6 GiB
  bandwidth: 3350 GB/s      # data sheet
  sustained_share: 0.8866   # measured: copy.csv sustains 2,970 GB/s
  latency: 621.1 cycles     # fitted: what a miss adds
  streams: 36               # fitted
interconnect:               # assumed: a retained tile reaches another SM as fast as the L2 would
  bandwidth: 7067 B/cycle
  latency: 332.1 cycles
  multicast: 16             # data sheet: all of a cluster
  cluster_cores: 16         # data sheet: the largest, which is not portable
link:                       # NVLink, as NCCL drives it; fitted to collectives on 2 and 8 chips
  bandwidth: 336 GB/s
  latency: 0.75 us
  eager_bandwidth: 148 GB/s
  rendezvous: 20 us
  launch_cost: 4.6 us
  topology: switch          # data sheet
  direct_bandwidth: 295 GB/s  # fitted to vLLM's all-reduce on 2 and 8 chips
  direct_latency: 2.55 us   # fitted likewise
  chips_per_host: 8         # data sheet: an HGX board
  network_bandwidth: 45 GB/s  # assumed: 90% of one 400 Gb/s adapter for each GPU
  network_latency: 4 us     # assumed

# For wide.yaml: tiles of four whole rows, so that each is one long run in DRAM.
subgraphs:     [[act]]
granularities: [[4096, 4, 1]]

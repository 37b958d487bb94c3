# For two-sizes.yaml: one grid for both results, so x is loaded once. The narrow result is masked
# in all but the first column of tiles.
subgraphs:     [[wide, narrow]]
granularities: [[128, 128, 256]]
output_modes:  [interleaved]

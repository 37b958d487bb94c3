tilesim_layer(common)
tilesim_layer(banked USES common)
# Position-independent code would otherwise keep the functions of its inner loop from being inlined.
target_compile_options(tilesim_banked PRIVATE -fno-semantic-interposition)
tilesim_layer(modules SYSTEMC FOLDERS transport dram interconnect scratchpad dma compute core
              USES common banked)

# For `tilesim sweep --grid`: 100 variants of the preset npu.
compute.rows+compute.cols: [16, 32, 64, 128, 256]
scratchpad.capacity: [256 KiB, 512 KiB, 1 MiB, 2 MiB, 8 MiB]
dram.channels: [1, 2, 4, 8]

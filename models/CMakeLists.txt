tilesim_layer(common)

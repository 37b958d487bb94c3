tilesim_layer(common)
tilesim_layer(banked USES common)

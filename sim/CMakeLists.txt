tilesim_layer(base USES common)
tilesim_layer(workload USES base LINKS Eigen3::Eigen)

#pragma once

#include <optional>
#include <vector>

#include "sim/hardware/hardware.h"
#include "sim/schedule/schedule.h"

namespace tilesim {

// Tiles and a traversal for `ops`, which have one output and are listed producers first. Of the
// tiles that suit the matrix unit and leave room for all buffers, it takes those with the least
// traffic, so traffic falls as capacity grows; and of those the quickest. Nothing if none fits.
std::optional<Subgraph> plain_tiles(const Workload& workload, const std::vector<OpId>& ops,
                                    const Hardware& hardware);

}  // namespace tilesim

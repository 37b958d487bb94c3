#pragma once

#include <optional>
#include <vector>

#include "sim/search/budget.h"
#include "sim/search/group.h"

namespace tilesim {

// The best tiles that it finds for a group that is in order, and no worse than `start`. The score
// is the worst if none fits. Once the budget is spent, it returns what it has.
RatedChoice best_tiles(const Goal& goal, const Group& group, const std::optional<TileChoice>& start,
                       Budget& budget);

// Valid choices that each differ markedly from `centre`, and from each other; the best first.
std::vector<TileChoice> tiles_around(const Goal& goal, const Group& group, const TileChoice& centre,
                                     Budget& budget);

}  // namespace tilesim

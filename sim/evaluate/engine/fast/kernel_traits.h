// What in a kernel decides which of its turns can stand for others.
#pragma once

#include <cstdint>

#include "sim/ir/program/step_builder.h"

namespace tilesim {

double stored_bytes(const Kernel& kernel);

// So many planes of tiles in a row read the same keys, which only the first of them has to fetch.
std::int64_t planes_of_grouped_heads(const Kernel& kernel);

// As under a mask. Then no row of tiles stands for the next.
bool rows_differ_in_length(const Kernel& kernel);

// Of a grouped product's rows, or 0 if they are all alike. So they are too if each has one row of
// tiles.
std::int64_t uneven_groups(const Kernel& kernel);

// The cores of a cluster have to skip the same turns, or some would wait for a multicast in vain.
bool clusters_share_waves(const Kernel& kernel);

bool clusters_share_steps(const Kernel& kernel);

}  // namespace tilesim

#pragma once

#include <vector>

#include "sim/sweep/definition.h"
#include "sim/sweep/row.h"

namespace tilesim {

// For each row: whether it ran, and no other of its workload beats it. One beats another if it
// takes no more time and no more of any resource, and less of one of them.
std::vector<bool> pareto_front(const Definition& definition, const std::vector<Row>& rows);

}  // namespace tilesim

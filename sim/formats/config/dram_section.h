#pragma once

#include "models/banked/dram_parameters.h"
#include "sim/formats/config/settings.h"

namespace tilesim {

// `contest_bandwidth` stands in for a flat DRAM's own, if that is left out.
DramParameters read_dram(Settings& settings, std::optional<Bandwidth> contest_bandwidth);

}  // namespace tilesim

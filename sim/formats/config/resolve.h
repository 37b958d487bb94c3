#pragma once

#include "sim/formats/config/config.h"
#include "sim/hardware/hardware.h"
#include "sim/workload/workload.h"

namespace tilesim {

// Reads and checks every value. What the config leaves out comes from `contest`; without one,
// the refusal names all the missing keys.
Hardware resolve_hardware(const Config& config, const std::optional<ContestMachine>& contest);

// Only the DRAM, and the core's clock in Hz.
std::pair<DramParameters, double> resolve_dram(const Config& config);

// A workload on the hardware that is to run it. Each depends on the other's file.
struct Setup {
  Hardware hardware;
  Workload workload;
};

Setup set_up(const WorkloadSpec& spec, const Config& config);

// The preset for a workload when the user names none.
std::string default_preset(const WorkloadSpec& spec);

}  // namespace tilesim

#pragma once

#include "models/banked/banked_timing.h"
#include "sim/evaluate/analysis/check.h"
#include "sim/input/formats/pattern_file.h"
#include "sim/ir/workload/spec.h"

// What a reader accepts must also be safe to use. These use it, unless the job is large: such a job
// is legal, but too slow to fuzz.
namespace tilesim::fuzz {

inline constexpr std::int64_t kMostNodes = 2000;

void expect(bool holds, const char* what);

// One of four chips, with every optional part that a workload or a schedule can ask for. A contest
// problem has its own machine.
Hardware hardware_for(const WorkloadSpec& spec);

void check_if_small(const Workload& workload, const Schedule& schedule, const Hardware& hardware);

// Each op alone, in tiles that cut its result in three.
Schedule op_by_op(const Workload& workload);
void cost_op_by_op(const WorkloadSpec& spec, const Hardware& hardware);

void serve_if_small(const TransferPattern& pattern, const DramDevice& device);

}  // namespace tilesim::fuzz

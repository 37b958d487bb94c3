#pragma once

#include <filesystem>

#include "sim/formats/document/field.h"
#include "sim/workload/spec.h"

namespace tilesim {

// Our own format or a contest problem, whichever its keys show it to be.
WorkloadSpec read_workload(const Field& root);

WorkloadSpec load_workload(const std::filesystem::path& path);

}  // namespace tilesim

#pragma once

#include <filesystem>

#include "sim/formats/document/field.h"
#include "sim/onnx/onnx_workload.h"
#include "sim/workload/spec.h"

namespace tilesim {

// Our own format or a contest problem, whichever its keys show it to be.
WorkloadSpec read_workload(const Field& root);

// An ONNX model if the name ends in .onnx, and only then may `options` be set.
WorkloadSpec load_workload(const std::filesystem::path& path, const OnnxOptions& options = {});

// Gives `dtype` to every tensor but indices and masks, which are int32, int64 or bool.
void override_dtype(WorkloadSpec& spec, DType dtype);

}  // namespace tilesim

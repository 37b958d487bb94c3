#pragma once

#include "sim/formats/document/field.h"
#include "sim/workload/transfer_pattern.h"

namespace tilesim {

// A pattern, or an object that has one under the key `pattern`.
TransferPattern read_pattern(const Field& root);

}  // namespace tilesim

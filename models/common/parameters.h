#pragma once

#include <cstdint>
#include <vector>

#include "models/common/product.h"
#include "models/common/units.h"

// The physical figures of each module. docs/config.md explains them under their config keys.
namespace tilesim {

struct LinkParameters {
  Bandwidth bandwidth = kUnlimited;
  Cycles latency;
};

enum class Replacement : std::uint8_t { kLru, kFifo };

struct CacheParameters {
  Bytes capacity;
  Bytes line{64};  // a power of two
  LinkParameters link;
  Replacement replacement = Replacement::kLru;
  bool starts_warm = false;
  std::int64_t streams = 1;  // see Interleaving
};

struct ScratchpadParameters {
  Bytes capacity;
  Bandwidth bandwidth = kUnlimited;  // of each port
};

struct DmaParameters {
  Cycles descriptor_cost;
  Cycles row_cost;
  Bandwidth bandwidth = kUnlimited;
  Bandwidth store_bandwidth = kUnlimited;
  Cycles latency;
};

struct SequencerParameters {
  std::int64_t buffers = 2;
  std::int64_t output_buffers = 64;
  bool lockstep = false;
  // Then an output tile takes scratchpad only once its last step has run.
  bool external_accumulators = false;
};

enum class ComputeModel : std::uint8_t { kCost, kSystolic, kMma };
enum class Dataflow : std::uint8_t { kOutputStationary, kWeightStationary, kInputStationary };

struct SystolicParameters {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  Dataflow dataflow = Dataflow::kWeightStationary;
  bool overlap_folds = false;
};

struct ComputeParameters {
  ComputeModel model = ComputeModel::kCost;
  SystolicParameters systolic;
  double macs_per_cycle = 1;  // the peak, of a systolic array too
  std::int64_t lanes = 1;
  Cycles drain;
  Bandwidth write_out = kUnlimited;
};

struct CoreParameters {
  ScratchpadParameters scratchpad;
  DmaParameters dma;
  ComputeParameters compute;
  SequencerParameters sequencer;
};

}  // namespace tilesim

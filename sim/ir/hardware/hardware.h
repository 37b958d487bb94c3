#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/banked/dram_parameters.h"
#include "models/common/parameters.h"
#include "sim/base/limits.h"
#include "sim/ir/hardware/library.h"
#include "sim/ir/hardware/prices.h"

namespace tilesim {

// How a step of a split MatMul is charged under the `cost` model: as its share of the op's
// reduction, or of the native one.
enum class KScaling : std::uint8_t { kOp, kNative };

struct NativeTile {
  std::int64_t width = 1;
  std::int64_t height = 1;
};

// What it takes to start a subgraph, by the kind of work in it.
struct LaunchCosts {
  Cycles matrix;
  Cycles vector;
  Cycles split;  // more, for the kernel that merges the parts of a split reduction
  Cycles collective;
};

struct ConvolutionAbilities {
  bool im2col = true;  // one fold may hold several taps of a window
  bool packs_groups = true;
  bool on_vector_unit = true;  // grouped ones
  // An instruction streams one line of a tile's pixels, and takes as long as so many at least.
  std::int64_t shortest_line = 1;
  bool lines_run_down = false;
};

// One of `memories:`.
struct ManagedMemorySpec {
  std::string name;
  ManagedMemoryParameters parameters;
  bool holds_weights = false;  // they start there, and nothing writes to it
  int shared_by = 0;           // cores; 0 for all
};

// A config, checked and resolved: nothing is left to a default or to the workload's file.
struct Hardware {
  std::string name;
  double clock_hz = 1e9;
  int element_bytes = 2;
  int cores = 1;

  DramParameters dram;
  double dram_share = 1;               // of its stated peak, that `dram` has as its bandwidth
  std::optional<Bytes> dram_capacity;  // only to tell whether a language model fits
  std::optional<CacheParameters> cache;
  std::vector<ManagedMemorySpec> managed;
  LinkParameters interconnect;
  int multicast = 1;                   // the most cores that one load may feed
  int cluster_cores = limits::kCores;  // the most in a cluster
  ScratchpadParameters scratchpad;
  // The most that one step may hold. Below the capacity where the workload's file gave it.
  Bytes working_set_limit;
  Bytes weight_capacity;  // of a separate buffer, if there is one
  DmaParameters dma;
  SequencerParameters sequencer;

  ComputeParameters compute;
  std::vector<Product> instruction_tiles;  // `mma` only
  // Those that the matrix unit has; empty for all. kOther stands for elements with no dtype.
  std::vector<ElementType> matrix_dtypes;
  bool vector_runs_products = true;  // of other dtypes
  std::int64_t vector_ops_per_mac = 1;
  std::optional<Bytes> accumulator_capacity;
  bool full_edge_tiles = false;
  Bytes write_out_panel;            // the widest piece of a tile that is written out; 0 for any
  Product tile_multiples{1, 1, 1};  // other tiles are padded
  NativeTile native;                // `cost` only
  KScaling k_scaling = KScaling::kOp;
  LaunchCosts launch;
  int chips = 1;
  ChipLinkParameters link;

  // Each is there if the config has prices for it.
  std::optional<EnergyPrices> energy;
  std::optional<ByPart> area;
  std::vector<std::string> missing_area_prices;    // the keys for want of which there is no area
  std::optional<std::string> extrapolated_prices;  // a sentence that says so
  std::optional<std::string> assumed_dram;         // likewise, where no config states its kind

  ConvolutionAbilities convolutions;
  Library library;

  bool stores_from_accumulators = false;  // so that a product's output tile takes no scratchpad

  bool has_weight_buffer() const { return weight_capacity > Bytes(0); }
  const ManagedMemorySpec& operator[](MemoryId memory) const {
    return managed[managed_index(memory)];
  }
  // Of a core's own memories, and what of those one step may hold.
  CoreBytes core_capacity() const {
    constexpr Bytes kBoundless{std::int64_t{1} << 62};
    return {{scratchpad.capacity, weight_capacity, accumulator_capacity.value_or(kBoundless)}};
  }
  CoreBytes step_limit() const {
    CoreBytes limit = core_capacity();
    limit[MemoryId::kScratchpad] = working_set_limit;
    return limit;
  }
  // Whether the same bytes take longer in more pieces.
  bool minds_short_runs() const { return dram.device || cache || dma.row_cost > Cycles(0); }

  // The peak rate between memory and all cores.
  Bandwidth chip_bandwidth() const;
  // Of a memory that holds tensors, as all cores see it.
  Bandwidth bandwidth_of(MemoryId memory) const;
};

}  // namespace tilesim

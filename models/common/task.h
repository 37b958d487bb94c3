#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "models/common/memories.h"
#include "models/common/product.h"
#include "models/common/records.h"
#include "models/common/view.h"
#include "models/common/work.h"

// The program that a core runs: loads, matrix work, vector work and stores, a step at a time.
// Validity, the roofline, the estimate, the machine and the value check all read these tasks.
namespace tilesim {

using TaskId = std::int64_t;  // of a kernel or a copy: see program.h

// Until a task has come so far. A kernel's progress is the number of its turns that are stored.
struct Wait {
  static constexpr std::int64_t kBegun = 0;
  static constexpr std::int64_t kDone = std::numeric_limits<std::int64_t>::max();

  TaskId task = 0;
  std::int64_t progress = kDone;
};

// A box of a tensor on chip.
struct Buffer {
  std::int32_t tensor = 0;  // among its kernel's tensors
  Follows rows = Follows::kRows;
  Follows columns = Follows::kColumns;
  bool is_new = true;  // the step before did not have it
  Box box;
  Bytes space;           // that it claims there
  std::int32_t id = -1;  // see Label
  MemoryId memory = MemoryId::kScratchpad;
};

// A load or a store.
struct TransferTask {
  Label label;
  const View* view = nullptr;  // null: a fetch from other cores' scratchpads, or from other chips
  const std::optional<Tiling>* tiling = nullptr;
  std::int32_t buffer = 0;  // among the step's slices, resident pieces or outputs
  Direction direction{};
  MemoryId memory = MemoryId::kDram;  // where `view` lies
  bool may_prefetch = false;          // no subgraph writes what it reads
  // A multicast is one load in the steps of several cores. The first of them asks for the data.
  std::int16_t receivers = 1;
  Bytes useful;
  Bytes carried;        // over the DMA's link: with the padding of packs and of full edge tiles
  Address address = 0;  // in the scratchpad, where values travel
  Bytes decoded;        // of a compressed tensor: its size in the core

  std::int64_t short_rows = 0;  // on chip, that do not fill the width of the array
  std::int32_t further_descriptors = 0;
  // Of what comes from other chips; `address` is then where it arrives in the DRAM.
  std::optional<Cycles> link_latency;
  std::int16_t receiver = 0;    // this core's place among those of a multicast
  std::uint64_t multicast = 0;  // the same for all of them, and for no other load; odd in lane 1

  bool from_chips() const { return link_latency.has_value(); }
  bool on_chip() const { return view == nullptr && !from_chips(); }
  Bytes in_core() const { return std::max(carried, decoded); }
  // Its layout in memory. A store touches only its own elements of a pack.
  View exact_view() const;
  Region region() const;
};

// The box of its result that one op makes in a step.
struct OpPart {
  std::int32_t op = 0;  // among its kernel's ops
  Range k;
  bool is_strip = false;  // made for a reduction of this step, and not for the tile
  Buffer result;
};

// Work for the matrix unit or the vector unit.
struct ComputeTask {
  Unit unit = Unit::kMatrix;
  ElementType dtype = ElementType::kOther;  // of a product's wider operand
  bool reads_slices = true;
  bool may_overtake = false;  // it may start before older tasks that are not ready
  bool starts_sums = true;    // its accumulators hold nothing yet
  bool takes_turns = false;   // the other unit does nothing meanwhile
  std::int32_t id = -1;       // see Label
  std::int32_t part = -1;     // among the step's; none for a write-out
  std::int32_t first_dependency = 0;
  std::int32_t dependency_count = 0;

  // Multiply-adds in `dtype` that the vector unit runs, and how many of its operations they are.
  std::int64_t vector_macs = 0, ops_of_macs = 0;
  Product product;
  Product instruction_tile;
  std::int64_t products = 0;
  VectorOps vector_ops;                 // with those on padding
  std::int64_t useful = 0;              // multiply-adds or vector operations
  Bytes result_bytes;                   // of a product's accumulators, or of what is written out
  float left_bits = 0, right_bits = 0;  // that each term of a product reads of its operands
  Cycles stated;                        // the `cost` model's figure
  Cycles held_up;                       // of a product, by the vector work beside it
  Cycles lead;  // so long before it ends, the next task can start on its first rows

  bool is_write_out() const { return part < 0; }
};

// The compute unit's access to values in the scratchpad.
class OperandPort {
 public:
  virtual ~OperandPort() = default;
  virtual std::vector<double> read(const Region& region) = 0;
  virtual void write(const Region& region, const std::vector<double>& values) = 0;
};

// The tasks of one turn of a kernel's innermost loop, and the buffers that they use.
struct StepTasks {
  std::int64_t number = 0;  // among the core's steps of this subgraph
  std::int64_t tile = 0;    // its number in the grid
  std::int64_t index = 0;   // among the tile's steps
  std::int64_t count = 1;
  std::int64_t turn = 0;  // its tile's wave, counted through all the kernel's phases
  int slot = 0;           // which of the core's resident tiles it is of, in any lane
  // It only loads, for the first step of the lane's next kernel, which keeps all its slices.
  bool is_prefetch = false;
  std::uint64_t steady_run = 0;  // the same for steps that differ only in their place, if not 0
  std::vector<Wait> waits;       // before it may load

  std::vector<Buffer> slices;         // of tensors in memory; the new ones are loaded
  std::vector<Buffer> resident;       // of tensors that are on chip already
  std::vector<Buffer> intermediates;  // that one op makes for another
  std::vector<Buffer> outputs;        // stored in the tile's last step
  std::vector<OpPart> parts;          // producers first

  std::vector<TransferTask> loads;
  std::vector<ComputeTask> computes;  // a tile's last step ends with the write-out
  std::vector<TransferTask> stores;   // they wait for the write-out
  // Each says how many places earlier in the core's stream the awaited compute task is.
  std::vector<std::int64_t> dependencies;
  bool computes_wait_for_loads = true;
  bool may_be_overtaken = false;  // by tasks of later steps
  bool starts_afresh = false;     // its loads wait until all earlier steps of its slot are over

  CoreBytes step_space;         // for all that is no output or accumulator
  CoreBytes new_step_space;     // the rest is kept from the step before
  Bytes output_space;           // of scratchpad; the same in all the steps of a tile
  CoreBytes accumulator_space;  // beyond the output tiles that they become
  Elements step_elements;       // the scratchpad's part of `step_space`
  Elements tile_elements;       // and of the other two
  Bytes uncounted_space;        // of intermediates, under rules that give them no room

  std::int64_t memory_loads = 0;
  Volume loaded;       // of a multicast, only the core's share
  Bytes multicast_in;  // the rest of those
  Volume stored;
  Bytes received;       // from other chips
  Bytes operand_bytes;  // that the compute tasks read from the scratchpad
  Bytes result_bytes;   // that they write to it

  // Only where values travel.
  std::function<void(OperandPort&)> evaluate;
  std::vector<Address> dropped_buffers;  // of the step before

  bool opens_tile() const { return index == 0; }
  bool closes_tile() const { return index + 1 == count; }
  // What it needs, beside what the whole kernel holds.
  CoreBytes space() const {
    return step_space + CoreBytes::in_scratchpad(output_space) + accumulator_space;
  }
  std::span<const std::int64_t> dependencies_of(const ComputeTask& task) const {
    return std::span(dependencies).subspan(task.first_dependency, task.dependency_count);
  }
};

}  // namespace tilesim

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "models/common/product.h"
#include "models/common/records.h"

// What a core is told to do. A buffer of the scratchpad is named by an Address.
namespace tilesim {

struct Descriptor {
  Region region;  // in memory
  Address buffer = 0;
  Bytes useful;
  Bytes carried;         // over the DMA's link: with the padding of packs and of full edge tiles
  bool on_chip = false;  // from another core's scratchpad
  Label label;
};

// One op's work on one unit.
struct Stage {
  Unit unit = Unit::kMatrix;
  bool reads_slices = true;
  Cycles stated;  // the `cost` model's figure
  Product product;
  Product instruction_tile;
  std::int64_t count = 0;   // of products, or of vector operations
  std::int64_t useful = 0;  // multiply-adds or vector operations
  Label label;
};

// The compute unit's access to values in the scratchpad.
class OperandPort {
 public:
  virtual ~OperandPort() = default;
  virtual std::vector<double> read(const Region& region) = 0;
  virtual void write(const Region& region, const std::vector<double>& values) = 0;
};

struct StepCommand {
  std::int64_t number = 0;  // among the core's steps of this subgraph
  bool opens_tile = true;
  bool closes_tile = true;

  std::vector<Descriptor> loads;
  std::vector<Stage> stages;  // each needs the one before
  std::vector<Descriptor> stores;
  Bytes operand_bytes;  // that the stages read from the scratchpad
  Bytes result_bytes;   // that they write to it

  Bytes slice_space;
  Bytes new_slice_space;  // the rest is kept from the step before
  Bytes output_space;
  Bytes accumulator_space;

  // Only where values travel.
  std::function<void(OperandPort&)> evaluate;
  std::vector<Address> dropped_buffers;  // of the step before
};

// The commands of a whole run, made as they are asked for.
class Program {
 public:
  virtual ~Program() = default;
  // False when there is none left.
  virtual bool next_subgraph() = 0;
  // What each core's scratchpad holds throughout the subgraph.
  virtual Bytes held_space() const = 0;
  // Overwrites `command`. False when the core's share of the subgraph is done.
  virtual bool next_step(int core, StepCommand& command) = 0;
};

}  // namespace tilesim

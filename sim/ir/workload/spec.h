#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/common/view.h"
#include "sim/ir/workload/dtype.h"
#include "sim/ir/workload/encoding.h"
#include "sim/ir/workload/shape.h"

// A workload as a file states it: names, and nothing inferred. Every reader makes one of these.
namespace tilesim {

struct LlmShard;

struct Layout {
  bool column_major = false;
  std::int64_t pitch = 0;  // elements from one row (or column) to the next; 0 for no padding
  std::int64_t pack_k = 1;
  Shape axis_order;  // the axes as memory nests them, outermost first; empty for their own order
  bool operator==(const Layout&) const = default;
};

struct TensorSpec {
  std::string name;
  std::optional<Shape> shape;  // may be left out for a result
  std::optional<DType> dtype;
  Layout layout;
  std::string place;  // where the file states it, for messages
  bool is_weight = false;
  Encoding encoding;
};

// A flag is 0 or 1, and a single number a list of one.
using Attributes = std::map<std::string, std::vector<double>>;

// The keys that any op may have in a file. All others are attributes.
inline constexpr std::array<std::string_view, 7> kCommonOpKeys{
    "name", "type", "inputs", "output", "tiling", "base_cost", "layer"};

struct OpSpec {
  std::string name;
  std::string type;
  std::vector<std::string> inputs;
  std::string output;
  Attributes attributes;
  std::optional<Tiling> tiling;     // that it asks of its operands
  std::optional<double> base_cost;  // cycles for one native tile, for the `cost` model
  std::string layer;                // the name that its results are reported under, if not its own
  std::string place;
};

// The machine that a contest problem describes, in elements.
struct ContestMachine {
  Elements capacity;
  double bandwidth = 1;
  std::int64_t native_width = 1;
  std::int64_t native_height = 1;
};

struct WorkloadSpec {
  std::vector<TensorSpec> tensors;
  std::vector<OpSpec> ops;
  std::vector<std::string> outputs;  // must reach DRAM although an op consumes them
  std::optional<int> chips;          // if it is the share of one of so many
  std::optional<ContestMachine> contest;
  std::shared_ptr<const LlmShard> llm;  // if it was made from a language model's config
  std::vector<std::string> notes;  // what the reader changed or assumed, to be shown with results
};

}  // namespace tilesim

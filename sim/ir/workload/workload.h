#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/ir/workload/operator.h"
#include "sim/ir/workload/spec.h"

namespace tilesim {

enum class TensorId : std::int32_t {};
enum class OpId : std::int32_t {};

constexpr std::size_t index_of(TensorId id) { return static_cast<std::size_t>(id); }
constexpr std::size_t index_of(OpId id) { return static_cast<std::size_t>(id); }

// Where a result is written into another tensor's storage.
struct Overwrite {
  TensorId tensor{};
  Index at{};
};

struct Tensor {
  std::string name;
  Shape shape;
  Box whole;
  DType dtype;
  Encoding encoding;
  Layout layout;
  View view;                               // in DRAM
  std::optional<View> channels_last_view;  // in its place, under a schedule that chooses so
  std::optional<Tiling> tiling;
  std::vector<OpId> tiling_requests;  // the first op to ask for each tiling that had a say
  bool is_image = false;              // see Operator::makes_image
  bool is_output = false;             // must end in DRAM
  bool is_given = false;              // an input of the graph, or a view of such
  bool is_weight = false;             // given, and the same in every run
  bool is_read_only = false;          // its storage holds nothing but weights
  std::optional<OpId> producer;
  std::vector<OpId> consumers;
  std::optional<Overwrite> overwrites;

  // The elements of scratchpad that `box` takes: whole tiles, if it has a tiling.
  Elements occupancy(const Box& box) const {
    if (!tiling) return box.elements();
    return Elements(box.planes() * round_up(box.rows(), tiling->rows) *
                    round_up(box.columns(), tiling->columns));
  }
  const View& view_if(bool channels_last) const {
    return channels_last && channels_last_view ? *channels_last_view : view;
  }
  double bits_in_memory() const { return encoding.bits_in_memory(dtype); }
  double bits_in_core() const { return encoding.bits_in_core(dtype); }
  Volume in_memory(Elements elements) const { return Volume::of(elements, bits_in_memory()); }
  Volume in_core(Elements elements) const { return Volume::of(elements, bits_in_core()); }
  Bytes space(const Box& box) const { return in_core(occupancy(box)).bytes; }
  Bytes bytes(Elements elements) const { return in_memory(elements).bytes; }
};

struct Composite;

struct Op {
  std::string name;
  std::string type;
  std::string layer;
  std::vector<TensorId> inputs;
  TensorId output{};
  std::shared_ptr<const Operator> rule;
  std::uint64_t definition_hash = 0;  // of its type and attributes
  std::int64_t reduction = 0;         // rule->reduction()
  std::optional<Tiling> tiling;
  std::optional<double> base_cost;
  std::int32_t rank = 0;  // its place in Workload::order
  // Its result shares its inputs' storage, so it does nothing and no schedule runs it.
  bool is_free = false;
  std::shared_ptr<const Composite> composite;  // of which it is the last part

  bool is_product() const { return reduction > 0; }
  bool is_norm() const { return rule->kind() == OpKind::kNorm; }
};

// Ops that spell out another, such as a softmax. A kernel that has them all runs that one instead.
struct Composite {
  Op whole;                 // with the name and the result of the last part
  std::vector<OpId> parts;  // in order, views among them
};

struct ExtraRules;

// A checked op graph, with shapes, tilings and DRAM addresses worked out.
struct Workload {
  std::vector<Tensor> tensors;
  std::vector<Op> ops;
  std::vector<OpId> order;  // producers first, and otherwise as declared
  std::shared_ptr<const LlmShard> llm;
  // Its file has no names or dtypes: ops and tensors go by index, and sizes are in elements.
  bool is_numbered = false;
  std::shared_ptr<const ExtraRules> extra_rules;  // that its source puts on schedules, if any
  Address storage_end = 0;                        // of all its tensors in DRAM
  std::vector<std::string> notes;
  std::int64_t macs = 0;
  int chips = 1;  // that each run it

  const Tensor& operator[](TensorId id) const { return tensors[index_of(id)]; }
  Tensor& operator[](TensorId id) { return tensors[index_of(id)]; }
  const Op& operator[](OpId id) const { return ops[index_of(id)]; }
  Op& operator[](OpId id) { return ops[index_of(id)]; }

  // For messages: "tensor 7" where it is numbered, "tensor 'w'" elsewhere.
  std::string label(TensorId id) const;
  std::string label(OpId id) const;
};

// The tensors with storage of their own that `tensor` is, or is a view of; sorted.
std::vector<TensorId> sources_of(const Workload& workload, TensorId tensor);

std::vector<Shape> shapes_of(const Workload& workload, const std::vector<TensorId>& tensors);

// Refuses a malformed graph. A tensor with no dtype has `element_bytes` bytes an element.
Workload build_workload(const WorkloadSpec& spec, int element_bytes, int chips = 1);

}  // namespace tilesim

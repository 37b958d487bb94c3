#include "sim/search/likeness.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <string_view>

#include "sim/lowering/step_builder.h"

namespace tilesim {
namespace {

template <class... Values>
void extend(Fingerprint& chain, Values... values) {
  ((chain = fingerprint_of(chain + static_cast<std::uint64_t>(values))), ...);
}

void extend_by_box(Fingerprint& chain, const Box& box) {
  for (const Range& range : box.axes) extend(chain, range.begin, range.size);
}

Fingerprint tensor_fingerprint(const Tensor& tensor) {
  const Tiling tiling = tensor.tiling.value_or(Tiling{});
  Fingerprint chain = 0;
  extend(chain, tensor.dtype.bits, tensor.dtype.accumulator_bits, tensor.is_image, tiling.rows,
         tiling.columns, tensor.view.pack);
  extend_by_box(chain, tensor.whole);
  for (const std::int64_t stride : tensor.view.stride) extend(chain, stride);
  return chain;
}

// Its attributes show in what the corners and the middle of its result need, and take.
Fingerprint op_fingerprint(const Op& op, const Box& result) {
  Fingerprint chain = 0;
  extend(chain, op.reduction, std::bit_cast<std::uint64_t>(op.base_cost.value_or(0)),
         op.rule->copies_ranges());
  std::vector<Need> needs;
  for (const int half : {0, 1, 2}) {
    Box box;
    for (int axis = 0; axis < kMaxRank; ++axis)
      box[axis].begin = std::min((result[axis].size + axis % 2) / 2 * half, result[axis].size - 1);
    op.rule->needs(box, op.rule->whole_reduction(), needs);
    const Work work = op.rule->work(box, op.rule->whole_reduction());
    extend(chain, work.macs, work.vector_ops);
  }
  for (const Need& need : needs) {
    extend(chain, need.operand, need.rows, need.columns);
    extend_by_box(chain, need.box);
  }
  return chain;
}

}  // namespace

Fingerprint fingerprint_of(std::uint64_t value) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&value), sizeof value});
}

Likeness::Likeness(const Workload& workload) : workload_(workload) {
  for (const Tensor& tensor : workload.tensors) tensors_.push_back(tensor_fingerprint(tensor));
  for (const Op& op : workload.ops) ops_.push_back(op_fingerprint(op, workload[op.output].whole));
}

Fingerprint Likeness::of(const Group& group) const {
  Fingerprint chain = 0;
  std::map<TensorId, std::size_t> seen;
  const auto add = [&](TensorId tensor) {
    const auto [entry, is_new] = seen.emplace(tensor, seen.size());
    extend(chain, entry->second);
    if (!is_new) return;
    extend(chain, tensors_[index_of(tensor)], std::ranges::binary_search(group.resident, tensor),
           std::ranges::binary_search(group.retained, tensor));
  };
  for (const OpId op : group.ops) {
    extend(chain, ops_[index_of(op)]);
    for (const TensorId input : workload_[op].inputs) add(input);
    add(workload_[op].output);
  }
  Bytes in_the_way;
  for (const TensorId tensor : group.resident) {
    if (!seen.contains(tensor))
      in_the_way += space_of(workload_[tensor], workload_[tensor].whole).bytes;
  }
  extend(chain, in_the_way.count());
  return chain;
}

}  // namespace tilesim

#include "sim/ir/workload/placement.h"

#include <numeric>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/ir/workload/ops/indexing.h"

namespace tilesim {
namespace {

// The axis of the operand that `k` runs along, if the op is a matmul.
std::optional<int> reduced_axis_of(const Op& op, int operand) {
  if (!op.is_product() || op.rule->makes_image()) return std::nullopt;
  const std::optional<IndexMap> map = op.rule->index_map(operand);
  for (const int axis : {kRowAxis, kColumnAxis}) {
    if (map && (*map)[axis] == kReductionLoop) return axis;
  }
  return std::nullopt;
}

// A tensor that matmuls reduce along both axes is packed along the strided one.
int packed_axis_of(const Workload& workload, TensorId id, int strided_axis) {
  std::optional<int> packed;
  for (const OpId consumer : workload[id].consumers) {
    const Op& op = workload[consumer];
    for (int operand = 0; operand < std::ssize(op.inputs); ++operand) {
      const std::optional<int> reduced = reduced_axis_of(op, operand);
      if (op.inputs[operand] == id && reduced && packed != strided_axis) packed = reduced;
    }
  }
  if (!packed)
    refuse(
        "`pack_k` packs the axis that a matmul reduces, and no matmul reads it; remove `pack_k`");
  return *packed;
}

void require_usable_tiling(const Tensor& tensor) {
  if (!tensor.tiling) return;
  const Box& whole = tensor.whole;
  const double padded = static_cast<double>(whole.planes()) *
                        static_cast<double>(round_up(whole.rows(), tensor.tiling->rows)) *
                        static_cast<double>(round_up(whole.columns(), tensor.tiling->columns));
  if (padded > limits::kTensorElements) {
    refuse("in whole storage tiles it passes the limit of {} elements; use a smaller `tiling`",
           with_commas(limits::kTensorElements));
  }
}

void require_compression(const Tensor& tensor) {
  if (tensor.bits_in_memory() <= tensor.bits_in_core()) return;
  refuse("`stored_bits` is {:g}, more than the {:g} that it has uncompressed; lower or remove it",
         tensor.bits_in_memory(), tensor.bits_in_core());
}

// The axes of the tensor's box as memory nests them, outermost first.
std::array<int, kMaxRank> nesting_of(const Tensor& tensor) {
  std::array<int, kMaxRank> nesting{};
  std::iota(nesting.begin(), nesting.end(), 0);
  if (tensor.layout.column_major) std::swap(nesting[kRowAxis], nesting[kColumnAxis]);
  const Shape& order = tensor.layout.axis_order;
  if (order.empty()) return nesting;
  if (!std::ranges::is_permutation(order, first_axes(tensor.shape.size())))
    refuse("its `layout` must name each axis of {} once, from 0", shape_text(tensor.shape));
  if (tensor.layout.pack_k > 1) refuse("`pack_k` needs a `layout` of row_major or column_major");
  std::ranges::transform(order, nesting.end() - std::ssize(order),
                         [&](std::int64_t axis) { return box_axis(tensor.shape, axis); });
  return nesting;
}

class Placer {
 public:
  explicit Placer(Workload& workload) : workload_(workload), placed_(workload.tensors.size()) {}

  // Before any view is taken of the operands, and the outermost of nested concatenations first.
  void join_concatenations() {
    for (auto id = workload_.order.rbegin(); id != workload_.order.rend(); ++id) {
      Op& op = workload_[*id];
      if (!can_join(op)) continue;
      if (!placed_[index_of(op.output)]) allocate(op.output);
      for (int operand = 0; operand < std::ssize(op.inputs); ++operand) {
        View part = workload_[op.output].view;
        part.offset = part.offset_of(*op.rule->place_of(operand));
        assign(op.inputs[operand], part);
      }
      op.is_free = true;
    }
  }

  // The operands of the tensor's producer are placed already.
  void place(TensorId id) {
    if (placed_[index_of(id)]) return;
    Tensor& tensor = workload_[id];
    if (tensor.overwrites) {
      View window = workload_[tensor.overwrites->tensor].view;
      window.offset = window.offset_of(tensor.overwrites->at);
      return assign(id, window);
    }
    if (tensor.producer && has_plain_layout(tensor, workload_[*tensor.producer].inputs[0])) {
      Op& op = workload_[*tensor.producer];
      const Tensor& source = workload_[op.inputs[0]];
      const bool can_share = source.view.pack == 1 &&
                             (tensor.encoding == Encoding{} || tensor.encoding == source.encoding);
      if (const std::optional<View> alias =
              can_share ? op.rule->alias(source.view) : std::nullopt) {
        op.is_free = true;
        tensor.encoding = source.encoding;
        return assign(id, *alias);
      }
    }
    allocate(id);
  }

  Address end() const { return next_; }

 private:
  bool has_plain_layout(const Tensor& tensor, TensorId same_width_as) const {
    const DType& other = workload_[same_width_as].dtype;
    return tensor.layout == Layout{} && tensor.dtype.bits == other.bits &&
           tensor.dtype.scale_bits == other.scale_bits;
  }

  bool is_alias(const Tensor& tensor) const {
    if (!tensor.producer) return false;
    const Op& op = workload_[*tensor.producer];
    return op.rule->alias(View::row_major(workload_[op.inputs[0]].whole)).has_value();
  }

  // Operands can be made in place if each has storage of its own that is not yet spoken for.
  bool can_join(const Op& op) const {
    if (!op.rule->place_of(0) || workload_[op.output].layout != Layout{}) return false;
    std::vector<TensorId> inputs = op.inputs;
    std::ranges::sort(inputs);
    return std::ranges::adjacent_find(inputs) == inputs.end() &&
           std::ranges::all_of(inputs, [&](TensorId id) {
             return !placed_[index_of(id)] && has_plain_layout(workload_[id], op.output) &&
                    workload_[id].encoding == workload_[op.output].encoding &&
                    !is_alias(workload_[id]);
           });
  }

  void assign(TensorId id, const View& view) {
    workload_[id].view = view;
    placed_[index_of(id)] = true;
  }

  void allocate(TensorId id) {
    const Tensor& tensor = workload_[id];
    const Layout& layout = tensor.layout;
    const std::array<int, kMaxRank> nesting = nesting_of(tensor);
    const int contiguous = nesting[kColumnAxis];
    const int strided = nesting[kRowAxis];
    std::int64_t length = tensor.whole[contiguous].size;
    std::int64_t lines = tensor.whole[strided].size;
    if (layout.pitch != 0 && layout.pitch < length) {
      refuse("`pitch` is {}, but a {} has {} elements; raise it to at least that", layout.pitch,
             layout.column_major ? "column" : "row", length);
    }
    View view{.base = next_, .element_bits = tensor.bits_in_memory(), .packed_axis = strided};
    if (layout.pack_k > 1 && packed_axis_of(workload_, id, strided) == strided) {
      view.pack = static_cast<std::int32_t>(layout.pack_k);
      lines = round_up(lines, layout.pack_k);
    } else {
      length = round_up(length, layout.pack_k);
    }
    view.stride[contiguous] = view.pack;
    view.stride[strided] = std::max(layout.pitch, length);
    const std::int64_t planes = tensor.whole.elements().count() / tensor.whole[contiguous].size /
                                tensor.whole[strided].size;
    const double padded =
        static_cast<double>(view.stride[strided] * lines) * static_cast<double>(planes);
    if (padded > limits::kTensorElements || next_ > limits::kCount / 64) {
      refuse("with its padding it passes the limits on the size of tensors");
    }
    std::int64_t span = view.stride[strided] * lines;
    for (int level = kRowAxis - 1; level >= 0; --level) {
      view.stride[nesting[level]] = span;
      span *= tensor.whole[nesting[level]].size;
    }
    assign(id, view);
    next_ += round_up(tensor.bytes(Elements(span)).count(), kTensorAlignment);
  }

  Workload& workload_;
  std::vector<bool> placed_;
  Address next_ = 0;
};

}  // namespace

void place_tensors(Workload& workload, const WorkloadSpec& spec) {
  Placer placer(workload);
  placer.join_concatenations();
  const auto place = [&](TensorId id) {
    // The view of an update in place is in no file.
    const std::size_t producer = index_of(workload[id].producer.value_or(OpId{}));
    const std::string where = index_of(id) < spec.tensors.size() ? spec.tensors[index_of(id)].place
                              : producer < spec.ops.size()       ? spec.ops[producer].place
                                                                 : "";
    at_place(fmt::format("{}: {}", where, workload.label(id)), [&] {
      require_usable_tiling(workload[id]);
      require_compression(workload[id]);
      placer.place(id);
    });
  };
  for (const OpId op : workload.order) {
    for (const TensorId input : workload[op].inputs) place(input);
    place(workload[op].output);
  }
  // Even one that no op reads has storage of its own.
  for (std::int32_t id = 0; id < std::ssize(workload.tensors); ++id) placer.place(TensorId{id});
  workload.storage_end = placer.end();
}

}  // namespace tilesim

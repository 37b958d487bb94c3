#include <algorithm>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"

// Every chip runs the same program on the same values, so a chip's own operand stands for those of
// the others.
namespace tilesim {
namespace {

class Collective : public Operator {
 public:
  std::optional<View> alias(const View& operand) const final {
    return chips() == 1 ? std::optional(operand) : std::nullopt;
  }
  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops = box.elements().count()};
  }

 protected:
  Collective(Shape result, const Exchange& exchange) : Operator(std::move(result)) {
    if (exchange.chips > 1) traits_.exchange = exchange;
  }

  static Need need_of(const Box& box) { return {0, box, Follows::kRows, Follows::kColumns}; }

  int chips() const { return traits_.exchange ? traits_.exchange->chips : 1; }
};

// Each element of the result comes from the same place of the operand, on one chip or on all.
class SameShapeCollective final : public Collective {
 public:
  SameShapeCollective(const Shape& shape, const Exchange& exchange)
      : Collective(shape, exchange),
        terms_(exchange.pattern == Exchange::Pattern::kAllReduce ? exchange.chips : 1) {}

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    needs.push_back(need_of(box));
  }
  std::optional<IndexMap> index_map(int /*operand*/) const override {
    return broadcast_map(whole_box(result_shape()));
  }
  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index(
        [&](const Index& index) { result[index] = terms_ * operands.at(0, index); });
  }

 private:
  int terms_;
};

// The chips' operands side by side along an axis, on which each has `share` elements.
class AllGather final : public Collective {
 public:
  AllGather(Shape result, const Exchange& exchange, int axis, std::int64_t share)
      : Collective(std::move(result), exchange), axis_(axis), share_(share) {}

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    const auto need = [&](std::int64_t begin, std::int64_t end) {
      needs.emplace_back(need_of(box)).box[axis_] = Range::between(begin, end);
    };
    if (box[axis_].size >= share_) return need(0, share_);
    const std::int64_t begin = box[axis_].begin % share_, end = begin + box[axis_].size;
    need(begin, std::min(end, share_));
    if (end > share_) need(0, end - share_);
  }
  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      Index source = index;
      source[axis_] %= share_;
      result[index] = operands.at(0, source);
    });
  }

 private:
  int axis_;
  std::int64_t share_;
};

// Each chip gets the sum of one share of an axis. It reads all of its own shares, to send them.
class ReduceScatter final : public Collective {
 public:
  ReduceScatter(Shape result, const Exchange& exchange, int axis, std::int64_t share)
      : Collective(std::move(result), exchange), axis_(axis), share_(share) {}

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    for (int chip = 0; chip < chips(); ++chip)
      needs.emplace_back(need_of(box)).box[axis_].begin += chip * share_;
  }
  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops = box.elements().count() * std::max(chips() - 1, 1)};
  }
  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      Index source = index;
      for (int chip = 0; chip < chips(); ++chip, source[axis_] += share_)
        result[index] += operands.at(0, source);
    });
  }

 private:
  int axis_;
  std::int64_t share_;
};

// Checks the one operand, and reads which chips take part.
Exchange read_exchange(OpArguments& arguments, Exchange::Pattern pattern) {
  arguments.require_inputs(1, 1);
  const std::int64_t stride = arguments.integer("stride", 1);
  const std::int64_t chips =
      arguments.integer("chips", arguments.chips / std::max<std::int64_t>(stride, 1));
  if (stride < 1 || chips < 1 || arguments.chips % (chips * stride) != 0) {
    refuse(
        "its `chips`, {}, times its `stride`, {}, must divide the hardware's `chips`, {}; change "
        "one of them",
        chips, stride, arguments.chips);
  }
  return {pattern, static_cast<int>(chips), static_cast<int>(stride),
          1 - 1 / static_cast<double>(chips)};
}

// A reduce-scatter and then an all-gather; or in one shot, each chip reads all of the operands.
OperatorPtr make_all_reduce(OpArguments& arguments) {
  Exchange exchange = read_exchange(arguments, Exchange::Pattern::kAllReduce);
  const std::int64_t shots = arguments.integer("shots", 0);
  if (shots < 0 || shots > 2) refuse("`shots` is {}; give 1 or 2, or leave it out", shots);
  exchange.shots = static_cast<int>(shots);
  exchange.share = shots == 1 ? exchange.chips - 1 : 2 * exchange.share;
  return std::make_shared<SameShapeCollective>(arguments.inputs[0], exchange);
}

OperatorPtr make_sharded(OpArguments& arguments, bool gathers) {
  Exchange exchange = read_exchange(arguments, Exchange::Pattern::kGatherOrScatter);
  Shape shape = arguments.inputs[0];
  const int chips = exchange.chips;
  const std::int64_t axis = arguments.integer("axis", 0);
  std::int64_t& size = shape[shape_axis(shape, axis)];
  if (gathers) {
    const std::int64_t share = std::exchange(size, size * chips);
    return std::make_shared<AllGather>(shape, exchange, box_axis(shape, axis), share);
  }
  if (size % chips != 0) {
    refuse(
        "axis {} of {} is {}, which does not divide among {} chips; choose another `axis`, or set "
        "`chips` to a divisor of it",
        axis, shape_text(shape), size, chips);
  }
  size /= chips;
  exchange.share = chips - 1;
  return std::make_shared<ReduceScatter>(shape, exchange, box_axis(shape, axis), size);
}

}  // namespace

void add_collective_ops(OpCatalog& catalog) {
  catalog["all_reduce"] = make_all_reduce;
  catalog["all_to_all"] = [](OpArguments& arguments) {
    const Exchange exchange = read_exchange(arguments, Exchange::Pattern::kAllToAll);
    return std::make_shared<SameShapeCollective>(arguments.inputs[0], exchange);
  };
  catalog["send"] = [](OpArguments& arguments) {
    Exchange exchange = read_exchange(arguments, Exchange::Pattern::kSend);
    exchange.share = 1;
    return std::make_shared<SameShapeCollective>(arguments.inputs[0], exchange);
  };
  catalog["all_gather"] = [](OpArguments& arguments) { return make_sharded(arguments, true); };
  catalog["reduce_scatter"] = [](OpArguments& arguments) { return make_sharded(arguments, false); };
}

}  // namespace tilesim

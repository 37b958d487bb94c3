#include <numbers>
#include <numeric>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/rearrangement.h"

namespace tilesim {
namespace {

// Picks rows of a table. The indices are loaded, but timing has no data: the n-th index stands for
// the n-th row of a fixed, scattered order that visits every row before it repeats one.
class LookUp final : public Rearrangement {
 public:
  LookUp(const Shape& table, const Shape& indices, std::int64_t axis)
      : Rearrangement(gathered_shape(table, indices, axis)),
        table_(whole_box(table)),
        indices_(whole_box(indices)),
        index_order_(View::row_major(indices_)),
        axis_(box_axis(table, axis)),
        index_rank_(static_cast<int>(indices.size())),
        leap_(static_cast<std::int64_t>(table_[axis_].size / std::numbers::phi)) {
    traits_.lookup = {table_[axis_].size, {axis_ + 1 - index_rank_, index_rank_}};
    while (std::gcd(leap_, table_rows()) != 1) ++leap_;
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    const Box indices = indices_of(box);
    needs.push_back({1, indices});
    Box part = table_part(box);
    if (indices.elements().count() >= table_rows()) return needs.push_back({0, part});
    if (indices.elements().count() > limits::kPiecesPerStep) {
      refuse("one step looks up more than the limit of {} rows; use smaller tiles",
             with_commas(limits::kPiecesPerStep));
    }
    indices.for_each_index([&](const Index& index) {
      part[axis_] = {row_for(index), 1};
      needs.push_back({0, part});
    });
  }

 private:
  std::int32_t row_for(const Index& index) const {
    return static_cast<std::int32_t>((index_order_.offset_of(index) + 1) % table_rows() * leap_ %
                                     table_rows());
  }

  // The indices' axes stand in the result where the table has its rows.
  Box indices_of(const Box& box) const {
    Box indices;
    for (int back = 0; back < index_rank_; ++back) indices[kColumnAxis - back] = box[axis_ - back];
    return indices;
  }

  Box table_part(const Box& box) const {
    Box part = table_;
    for (int axis = 0; axis < kMaxRank; ++axis) {
      if (axis == axis_ || table_[axis].size == 1) continue;
      part[axis] = box[axis > axis_ ? axis : axis + 1 - index_rank_];
    }
    return part;
  }

  double element(const Index& index, const Operands& operands) const override {
    Index source = table_part(box_at(index)).origin();
    source[axis_] = row_for(indices_of(box_at(index)).origin());
    return operands.at(0, source);
  }

  Box table_;
  Box indices_;
  View index_order_;
  int axis_;
  int index_rank_;
  std::int64_t leap_;
};

// Each part of the result reads its share of each operand: of a scatter's updates, which land
// evenly, or in place of an op that has no model.
class EvenShares final : public Operator {
 public:
  EvenShares(Shape result, const std::vector<Shape>& inputs, bool merges_first)
      : Operator(std::move(result)),
        whole_(whole_box(result_shape())),
        merges_first_(merges_first) {
    for (const Shape& shape : inputs) operands_.push_back(whole_box(shape));
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    for (int operand = 0; operand < std::ssize(operands_); ++operand)
      needs.push_back({operand, share(operand, box), Follows::kRows, Follows::kColumns});
  }

  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops =
                box.elements().count() + (merges_first_ ? share(0, box).elements().count() : 0)};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      result[index] = operands.at(0, share(0, box_at(index)).origin());
    });
  }

 private:
  Box share(int operand, Box box) const {
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const std::int64_t size = operands_[operand][axis].size;
      box[axis] = Range::between(box[axis].begin * size / whole_[axis].size,
                                 ceil_div(box[axis].end() * size, whole_[axis].size));
    }
    return box;
  }

  Box whole_;
  bool merges_first_;
  std::vector<Box> operands_;
};

}  // namespace

void add_lookup_ops(OpCatalog& catalog) {
  catalog["embedding"] = catalog["gather"] = [](OpArguments& arguments) {
    arguments.require_inputs(2, 2);
    return std::make_shared<LookUp>(arguments.inputs[0], arguments.inputs[1],
                                    arguments.integer("axis", 0));
  };
  catalog["opaque"] = [](OpArguments& arguments) {
    return std::make_shared<EvenShares>(arguments.integers("shape").value_or(arguments.inputs[0]),
                                        arguments.inputs, false);
  };
  catalog["scatter"] = [](OpArguments& arguments) {
    return std::make_shared<EvenShares>(
        arguments.required_integers("shape", "the shape of its result"), arguments.inputs, true);
  };
}

}  // namespace tilesim

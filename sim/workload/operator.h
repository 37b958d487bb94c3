#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/common/product.h"
#include "models/common/view.h"
#include "sim/workload/block.h"
#include "sim/workload/shape.h"

namespace tilesim {

// Which axis of the result an axis of a needed box follows.
enum class Follows : std::uint8_t { kRows, kColumns, kNeither };

struct Need {
  int operand = 0;
  Box box;  // never empty
  Follows rows = Follows::kNeither;
  Follows columns = Follows::kNeither;
};

struct Work {
  Product product;            // for the matrix unit...
  std::int64_t products = 0;  // ...this many times
  std::int64_t macs = 0;      // the useful multiply-adds among those
  std::int64_t vector_ops = 0;
};

// What an op does: a map from a box of its result to the boxes that it needs, and the work that
// takes. Lowering knows ops only through this. `k` is a part of the reduction, and means nothing
// to an op without one.
class Operator {
 public:
  virtual ~Operator() = default;

  const Shape& result_shape() const { return result_shape_; }

  // The length of the reduction that a schedule may split into steps, or 0.
  virtual std::int64_t reduction() const { return 0; }
  // Appends to `needs`.
  virtual void needs(const Box& box, Range k, std::vector<Need>& needs) const = 0;
  virtual Work work(const Box& box, Range k) const = 0;
  // Adds the part `k` of each value to `result`, which starts at zero.
  virtual void evaluate(Range k, const Operands& operands, Block& result) const = 0;

  // Each element comes from the same place in each operand, so they share a storage tiling.
  virtual bool is_pointwise() const { return false; }
  // Whatever the box, each axis of each need is one and the same axis of the box, or `k`, or the
  // operand's whole axis; and sizes alone decide the work, but for the last part of `k`. The steps
  // of such ops repeat, and are costed in closed form.
  virtual bool copies_ranges() const { return is_pointwise(); }
  // The result is [batch, channels, height, width], and is tiled by pixels and channels.
  virtual bool makes_image() const { return false; }
  // An index operand has no say in the result's dtype.
  virtual bool holds_indices(int /*operand*/) const { return false; }
  // Of the table that it looks up, if any.
  virtual std::int64_t table_rows() const { return 0; }
  // At most how many scattered rows of a table `box` needs, each as a slice of its own.
  virtual std::int64_t rows_looked_up(const Box& /*box*/) const { return 0; }
  // The box axis of an operand that `pack_k` packs.
  virtual std::optional<int> reduced_axis(int /*operand*/) const { return std::nullopt; }

  // The result as another view of its only operand's storage, if strides can express it.
  virtual std::optional<View> alias(const View& /*operand*/) const { return std::nullopt; }
  // Where the operand lies in a result that is just its operands side by side.
  virtual std::optional<Index> place_of(int /*operand*/) const { return std::nullopt; }

  Range whole_reduction() const { return Range::between(0, reduction()); }
  // Multiply-adds and vector operations together: a measure of how long evaluate() takes in all.
  double whole_operations() const {
    const Work all = work(whole_box(result_shape_), whole_reduction());
    return static_cast<double>(all.macs) + static_cast<double>(all.vector_ops);
  }

 protected:
  explicit Operator(Shape result_shape) : result_shape_(std::move(result_shape)) {
    require_usable(result_shape_);
  }

 private:
  Shape result_shape_;
};

}  // namespace tilesim

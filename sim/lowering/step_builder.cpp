#include "sim/lowering/step_builder.h"

#include <algorithm>

namespace tilesim {
namespace {

Piece piece_for(const Op& op, const Piece& result, const Need& need) {
  const auto descent = [&](Follows follows) {
    if (follows == Follows::kNeither) return follows;
    return follows == Follows::kRows ? result.rows : result.columns;
  };
  return {op.inputs[need.operand], descent(need.rows), descent(need.columns), true, need.box};
}

void producers_first(std::vector<Task>& tasks) {
  if (tasks.size() > 1)
    std::ranges::sort(tasks, {}, [](const Task& task) { return task.op->rank; });
}

// What the accumulators take beyond the output tiles, paired largest with largest.
template <class Amount>
Amount excess(std::vector<Volume>& accumulators, std::vector<Volume>& outputs,
              Amount Volume::*unit) {
  std::ranges::sort(accumulators, std::greater<>{}, unit);
  std::ranges::sort(outputs, std::greater<>{}, unit);
  Amount sum;
  for (std::size_t i = 0; i < accumulators.size(); ++i) {
    sum += std::max(Amount{},
                    accumulators[i].*unit - (i < outputs.size() ? outputs[i].*unit : Amount{}));
  }
  return sum;
}

}  // namespace

void StepBuilder::Holding::advance(std::vector<Piece>& current) {
  before.swap(current);
  current.clear();
  index.reset();
  index_before.reset();
}

bool StepBuilder::Holding::add(std::vector<Piece>& current, const Piece& piece) {
  if (!index.add(current, piece)) return false;
  return current.back().is_new = !index_before.contains(before, piece);
}

std::int64_t StepBuilder::enter_tile(const SubgraphPlan::Phase& phase, const TilePlace& place) {
  tile_results_.clear();
  tile_index_.reset();
  output_tiles_.clear();
  step_.outputs.clear();
  step_.output_space = {};
  for (const SubgraphPlan::Output& output : phase) {
    const std::optional<Box> box = output.tiles.box(place);
    if (!box) continue;
    tile_results_.push_back({.tensor = output.tensor, .box = *box});
    output_tiles_.push_back(space_of(plan_.workload[output.tensor], *box));
    if (output.retained) continue;
    step_.outputs.push_back(tile_results_.back());
    step_.output_space += output_tiles_.back();
  }
  if (tile_results_.empty()) return 0;

  find_tile_ops();
  step_.tile = plan_.grid.number_of(place);
  step_.count = 1;
  for (const Task& product : tile_products_)
    step_.count = std::max(step_.count, ceil_div(product.op->reduction, plan_.granularity.k));
  measure_accumulators();
  return step_.count;
}

void StepBuilder::find_tile_ops() {
  tile_products_.clear();
  tile_others_.clear();
  last_step_inputs_.clear();
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read
  for (std::size_t next = 0; next < tile_results_.size(); ++next) {
    const Piece result = tile_results_[next];
    const Op& op = plan_.workload[*plan_.workload[result.tensor].producer];
    (op.is_product() ? tile_products_ : tile_others_).push_back({&op, result});
    if (op.is_product()) continue;
    needs_.clear();
    op.rule->needs(result.box, {}, needs_);
    for (const Need& need : needs_) {
      const Piece input = piece_for(op, result, need);
      if (plan_.fusion.produces(input.tensor)) {
        tile_index_.add(tile_results_, input);
      } else {
        last_step_inputs_.push_back(input);
      }
    }
  }
  producers_first(tile_others_);
}

void StepBuilder::measure_accumulators() {
  step_.accumulator_space = {};
  if (step_.count == 1) return;
  accumulators_.clear();
  for (const Task& product : tile_products_) {
    const int bits = plan_.workload[product.result.tensor].dtype.accumulator_bits;
    accumulators_.push_back(Volume::of(product.result.box.elements(), bits));
  }
  step_.accumulator_space = {excess(accumulators_, output_tiles_, &Volume::elements),
                             excess(accumulators_, output_tiles_, &Volume::bytes)};
}

const Step& StepBuilder::build(std::int64_t index) {
  step_.index = index;
  step_.tasks.clear();
  slices_.advance(step_.slices);
  resident_.advance(step_.resident);
  strips_.advance(step_.strips);

  const std::int64_t first_k = index * plan_.granularity.k;
  for (Task& product : tile_products_) {
    product.k =
        Range::between(first_k, std::min(first_k + plan_.granularity.k, product.op->reduction));
    if (product.k.size > 0) ask_for_needs(product);
  }
  make_strips();
  for (const Task& product : tile_products_) {
    if (product.k.size > 0) step_.tasks.push_back(product);
  }
  if (step_.is_last()) {
    for (const Piece& input : last_step_inputs_) ask(input);
    step_.tasks.insert(step_.tasks.end(), tile_others_.begin(), tile_others_.end());
  }
  drop_parts_of_whole_slices();
  measure_step();
  return step_;
}

void StepBuilder::ask_for_needs(const Task& task) {
  needs_.clear();
  task.op->rule->needs(task.result.box, task.k, needs_);
  for (const Need& need : needs_) ask(piece_for(*task.op, task.result, need));
}

void StepBuilder::ask(const Piece& piece) {
  if (plan_.fusion.produces(piece.tensor)) {
    if (!strips_.add(step_.strips, piece)) return;
    const Op& op = plan_.workload[*plan_.workload[piece.tensor].producer];
    step_.tasks.push_back({&op, piece, op.rule->whole_reduction(), true});
  } else if (plan_.is_resident(piece.tensor)) {
    resident_.add(step_.resident, piece);
  } else {
    slices_.add(step_.slices, piece);
  }
}

void StepBuilder::make_strips() {
  // NOLINTNEXTLINE(modernize-loop-convert): a strip's needs add strips
  for (std::size_t next = 0; next < step_.tasks.size(); ++next)
    ask_for_needs(Task(step_.tasks[next]));
  producers_first(step_.tasks);
}

void StepBuilder::drop_parts_of_whole_slices() {
  const auto is_whole = [&](const Piece& slice) {
    return slice.box == plan_.workload[slice.tensor].whole;
  };
  whole_slices_.clear();
  for (const Piece& slice : step_.slices) {
    if (is_whole(slice)) whole_slices_.push_back(slice.tensor);
  }
  if (whole_slices_.empty()) return;
  std::ranges::sort(whole_slices_);
  std::erase_if(step_.slices, [&](const Piece& slice) {
    return std::ranges::binary_search(whole_slices_, slice.tensor) && !is_whole(slice);
  });
}

void StepBuilder::measure_step() {
  step_.loads = 0;
  step_.loaded = step_.stored = step_.slice_space = {};
  step_.new_slice_space = {};
  for (const Piece& slice : step_.slices) {
    const Tensor& tensor = plan_.workload[slice.tensor];
    const Volume data = Volume::of(slice.box.elements(), tensor.dtype.bits);
    const Volume space = tensor.tiling ? space_of(tensor, slice.box) : data;
    step_.slice_space += space;
    if (!slice.is_new) continue;
    ++step_.loads;
    step_.loaded += data;
    step_.new_slice_space += space.bytes;
  }
  if (!step_.is_last()) return;
  for (const Piece& output : step_.outputs)
    step_.stored += Volume::of(output.box.elements(), plan_.workload[output.tensor].dtype.bits);
}

}  // namespace tilesim

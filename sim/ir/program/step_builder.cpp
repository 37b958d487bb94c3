#include "sim/ir/program/step_builder.h"

#include <algorithm>

#include "sim/ir/program/cluster_peers.h"

namespace tilesim {
namespace {

Buffer buffer_for(const KernelOp& op, const Buffer& result, const Need& need) {
  const auto descent = [&](Follows follows) {
    if (follows == Follows::kNeither) return follows;
    return follows == Follows::kRows ? result.rows : result.columns;
  };
  return {op.inputs[need.operand], descent(need.rows), descent(need.columns), true, need.box};
}

void producers_first(std::vector<OpPart>& parts) {
  if (parts.size() > 1) std::ranges::sort(parts, {}, &OpPart::op);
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

StepBuilder::StepBuilder(const Kernel& kernel, std::optional<int> core, bool sees_cluster)
    : kernel_(&kernel), tasks_(kernel, core) {
  if (sees_cluster && kernel.walk.cluster().size() > 1)
    peers_ = std::make_unique<ClusterPeers>(kernel);
}

StepBuilder::~StepBuilder() = default;

bool StepBuilder::Holding::add(std::vector<Buffer>& current, const Buffer& buffer) {
  if (!index.add(current, buffer)) return false;
  return current.back().is_new = !index_before.contains(before, buffer);
}

void StepBuilder::Holding::remember(const std::vector<Buffer>& current) {
  if (current.empty() && before.empty()) return;
  before = current;
  index.reset();
  index_before.reset();
}

void StepBuilder::forget_step_before() {
  for (Holding* holding : {&slices_, &resident_, &strips_}) holding->remember({});
  tasks_.forget_step_before();
  if (peers_) peers_->forget_step_before();
}

std::int64_t StepBuilder::enter_tile(const Kernel::Phase& phase, const TilePlace& place) {
  const KernelGraph& graph = kernel_->graph;
  if (!kernel_->style.persistent) forget_step_before();
  if (peers_) peers_->enter_tile(phase, place);
  tile_results_.clear();
  tile_index_.reset();
  output_tiles_.clear();
  stored_outputs_.clear();
  output_space_ = {};
  for (const Kernel::Output& output : phase) {
    const std::optional<Box> box = output.tiles.box(place);
    if (!box || graph.tensors[output.tensor].is_gathered) continue;
    const Tensor& tensor = graph[output.tensor];
    const Box held =
        kernel_->is_padded()
            ? kernel_->padded({.rows = output.rows, .columns = output.columns, .box = *box})
            : *box;
    output_tiles_.push_back(tensor.in_core(tensor.occupancy(held)));
    Buffer& result = tile_results_.emplace_back(Buffer{.tensor = output.tensor,
                                                       .rows = output.rows,
                                                       .columns = output.columns,
                                                       .box = *box,
                                                       .space = output_tiles_.back().bytes});
    // A statistic of each row has no width that an edge tile could be padded to.
    if (graph.tensors[output.tensor].is_added && tensor.whole.columns() == 1)
      result.columns = Follows::kNeither;
    if (graph.tensors[output.tensor].is_retained) continue;
    stored_outputs_.push_back(result);
    output_space_ += output_tiles_.back();
  }
  live_outputs_ = tile_results_.size();
  if (live_outputs_ == 0) return count_ = 0;

  find_tile_ops();
  tile_ = kernel_->grid.number_of(place);
  count_ = 1;
  for (const TileReduction& reduction : tile_reductions_)
    count_ = std::max(count_, reduction.steps);
  if (multiplies_ && kernel_->hardware->stores_from_accumulators) {
    output_space_ = {};
    for (Buffer& output : stored_outputs_) output.space = {};
  }
  measure_accumulators();
  if (phase.size() > 1) add_gathered_outputs(phase, place);
  return count_;
}

// The tile has to make their strips itself, so it keeps none from the tile before.
void StepBuilder::add_gathered_outputs(const Kernel::Phase& phase, const TilePlace& place) {
  for (const Kernel::Output& output : phase) {
    const KernelTensor& held = kernel_->graph.tensors[output.tensor];
    const std::optional<Box> box = held.is_gathered ? output.tiles.box(place) : std::nullopt;
    if (!box) continue;
    const Volume space = held.tensor->in_core(held.tensor->occupancy(*box));
    output_tiles_.push_back(space);
    stored_outputs_.push_back(
        {output.tensor, output.rows, output.columns, true, *box, space.bytes});
    output_space_ += space;
    strips_.remember({});
  }
}

Elements StepBuilder::tile_elements() const {
  Elements sum;
  for (const Volume& tile : output_tiles_) sum += tile.elements;
  return sum;
}

StepBuilder::Ends StepBuilder::ends() const {
  std::optional<Ends> all;
  const auto widen = [](Range& range, std::int64_t step) {
    range = Range::between(std::min<std::int64_t>(range.begin, step),
                           std::max<std::int64_t>(range.end(), step + 1));
  };
  for (const auto& [part, first_step, steps, unmasked] : tile_reductions_) {
    const std::int64_t end = first_step + steps;
    if (!all) all = {Range::between(first_step, first_step + 1), Range::between(end - 1, end)};
    widen(all->first, first_step);
    widen(all->last, end - 1);
  }
  return all.value_or(Ends{});
}

void StepBuilder::find_tile_ops() {
  const KernelGraph& graph = kernel_->graph;
  const std::int64_t k = kernel_->granularity.k;
  tile_reductions_.clear();
  tile_others_.clear();
  last_step_inputs_.clear();
  multiplies_ = false;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read
  for (std::size_t next = 0; next < tile_results_.size(); ++next) {
    const OpPart part{.op = graph.tensors[tile_results_[next].tensor].producer,
                      .result = tile_results_[next]};
    const KernelOp& op = graph.ops[part.op];
    if (op.reduction > 0) {
      const auto [live, unmasked] = op.rule->span(part.result.box);
      const std::int64_t first = live.begin / k;
      tile_reductions_.push_back(
          {part, first, live.size == 0 ? 0 : ceil_div(live.end(), k) - first, unmasked});
      multiplies_ |= op.multiplies;
      continue;
    }
    tile_others_.push_back(part);
    needs_.clear();
    op.rule->needs(part.result.box, {}, needs_);
    for (const Need& need : needs_) {
      const Buffer input = buffer_for(op, part.result, need);
      if (graph.computes(input.tensor)) {
        tile_index_.add(tile_results_, input);
      } else {
        last_step_inputs_.push_back(input);
      }
    }
  }
  producers_first(tile_others_);
}

void StepBuilder::measure_accumulators() {
  accumulator_space_ = {};
  accumulator_elements_ = {};
  const bool are_external = kernel_->hardware->sequencer.external_accumulators;
  if (count_ == 1 && !are_external) return;
  accumulators_.clear();
  for (const TileReduction& reduction : tile_reductions_) {
    const Buffer& result = reduction.part.result;
    accumulators_.push_back(
        Volume::of(result.box.elements(), kernel_->graph[result.tensor].dtype.accumulator_bits));
    if (are_external && kernel_->graph.ops[reduction.part.op].multiplies)
      accumulator_space_[MemoryId::kAccumulators] += accumulators_.back().bytes;
  }
  if (are_external) return;
  accumulator_elements_ = excess(accumulators_, output_tiles_, &Volume::elements);
  accumulator_space_[MemoryId::kScratchpad] = excess(accumulators_, output_tiles_, &Volume::bytes);
}

void StepBuilder::add_uneven_steps(std::vector<std::int64_t>& indices) const {
  const std::int64_t k = kernel_->granularity.k;
  for (const auto& [part, first_step, steps, unmasked] : tile_reductions_) {
    const std::int64_t first_even =
        std::clamp<std::int64_t>(ceil_div(unmasked.begin, k) - first_step, 0, steps);
    const std::int64_t end_even =
        std::clamp<std::int64_t>(unmasked.end() / k - first_step, first_even, steps);
    for (std::int64_t index = 1; index <= first_even; ++index) indices.push_back(index);
    for (std::int64_t index = std::min(end_even, steps - 1); index <= steps; ++index)
      indices.push_back(index);
  }
  if (peers_) peers_->add_uneven_steps(indices);
}

void StepBuilder::build(std::int64_t index, StepTasks& step) {
  find_boxes(index, step);
  tasks_.make(step, multiplies_);
  if (peers_) peers_->share_loads(step);
}

void StepBuilder::build_loads(std::int64_t index, StepTasks& step) {
  find_boxes(index, step);
  tasks_.make_loads(step);
}

void StepBuilder::find_boxes(std::int64_t index, StepTasks& step) {
  step.tile = tile_;
  step.index = index;
  step.count = count_;
  step.slices.clear();
  step.resident.clear();
  step.intermediates.clear();
  step.parts.clear();
  step.outputs = stored_outputs_;
  step.output_space = output_space_.bytes;
  step.accumulator_space = accumulator_space_;
  step.tile_elements = output_space_.elements + accumulator_elements_;

  // 1. The reductions ask for their operands, and strips ask for theirs in turn.
  const std::int64_t k = kernel_->granularity.k;
  for (auto& [part, first_step, steps, unmasked] : tile_reductions_) {
    if (index >= steps) continue;
    const std::int64_t first = (first_step + index) * k;
    part.k = Range::between(first, std::min(first + k, kernel_->graph.ops[part.op].reduction));
    ask_for_needs(part, step);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): a strip's needs add strips
  for (std::size_t next = 0; next < step.parts.size(); ++next)
    ask_for_needs(OpPart(step.parts[next]), step);
  producers_first(step.parts);
  for (const TileReduction& reduction : tile_reductions_) {
    if (index < reduction.steps) step.parts.push_back(reduction.part);
  }
  strips_.remember(step.intermediates);

  // 2. The last step runs the ops that follow the reductions.
  if (step.closes_tile()) {
    for (const Buffer& input : last_step_inputs_) ask(input, step);
    step.parts.insert(step.parts.end(), tile_others_.begin(), tile_others_.end());
    step.intermediates.insert(step.intermediates.end(), tile_results_.begin() + live_outputs_,
                              tile_results_.end());
  }
  drop_parts_of_whole_slices(step);
  slices_.remember(step.slices);
  resident_.remember(step.resident);
}

void StepBuilder::ask_for_needs(const OpPart& part, StepTasks& step) {
  const KernelOp& op = kernel_->graph.ops[part.op];
  needs_.clear();
  op.rule->needs(part.result.box, part.k, needs_);
  for (const Need& need : needs_) ask(buffer_for(op, part.result, need), step);
}

void StepBuilder::ask(const Buffer& buffer, StepTasks& step) {
  const KernelTensor& tensor = kernel_->graph.tensors[buffer.tensor];
  if (tensor.source == KernelTensor::Source::kMemory) {
    slices_.add(step.slices, buffer);
  } else if (tensor.source == KernelTensor::Source::kResident) {
    resident_.add(step.resident, buffer);
  } else if (strips_.add(step.intermediates, buffer)) {
    const KernelOp& op = kernel_->graph.ops[tensor.producer];
    const Range k = op.reduction == 0 ? Range{0, 0} : op.rule->span(buffer.box).live;
    step.parts.push_back({tensor.producer, k, true, buffer});
  }
}

void StepBuilder::drop_parts_of_whole_slices(StepTasks& step) {
  const auto is_whole = [&](const Buffer& slice) {
    return slice.box == kernel_->graph[slice.tensor].whole;
  };
  whole_slices_.clear();
  for (const Buffer& slice : step.slices) {
    if (is_whole(slice)) whole_slices_.push_back(slice.tensor);
  }
  if (whole_slices_.empty()) return;
  std::ranges::sort(whole_slices_);
  std::erase_if(step.slices, [&](const Buffer& slice) {
    return std::ranges::binary_search(whole_slices_, slice.tensor) && !is_whole(slice);
  });
}

}  // namespace tilesim

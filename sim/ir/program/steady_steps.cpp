#include "sim/ir/program/steady_steps.h"

#include <algorithm>
#include <atomic>

#include "sim/ir/program/cluster_peers.h"

namespace tilesim {
namespace {

std::atomic<std::uint64_t> runs_begun = 0;

// Calls visit(ranges) for each box of the step that may change with k, and each part of k.
template <class Visit>
void for_each_place(StepTasks& step, const Visit& visit) {
  for (std::vector<Buffer>* buffers : {&step.slices, &step.resident, &step.intermediates}) {
    for (Buffer& buffer : *buffers) visit(std::span(buffer.box.axes));
  }
  for (TransferTask& load : step.loads) visit(std::span(load.label.box.axes));
  for (OpPart& part : step.parts) {
    visit(std::span(part.result.box.axes));
    visit(std::span<Range, 1>(&part.k, 1));
  }
}

}  // namespace

SteadySteps::SteadySteps(const Kernel& kernel)
    : kernel_(kernel),
      steps_repeat_(kernel.nest().steps_repeat_with(kernel.granularity.k) &&
                    kernel.nest().shared_axes.empty() && !kernel.nest().varies_along_k),
      history_(kernel.nest().history) {}

void SteadySteps::enter_tile(const StepBuilder& builder, std::int64_t count) {
  first_ = end_ = 0;
  seen_ = -1;
  has_learnt_ = false;
  if (!steps_repeat_ || count < kFewestSteps) return;

  uneven_ = {0, count - 1};
  builder.add_uneven_steps(uneven_);
  std::ranges::sort(uneven_);
  for (std::size_t next = 1; next < uneven_.size(); ++next) {
    const std::int64_t first = uneven_[next - 1] + history_;
    // Its last steps are built, for the builder to know what the next run comes after.
    const std::int64_t end = uneven_[next] - history_;
    if (end - first > end_ - first_) std::tie(first_, end_) = std::pair(first, end);
  }
  run_ = ++runs_begun;
}

// What a core fetches from others, and how much of a pack it moves, depend on the place.
bool SteadySteps::may_move(const StepTasks& step) const {
  return (step.resident.empty() || kernel_.hardware->cores == 1) &&
         std::ranges::all_of(step.loads, [&](const TransferTask& load) {
           return load.view != nullptr && kernel_.granularity.k % load.view->pack == 0;
         });
}

void SteadySteps::learn(StepTasks& step) {
  if (step.index < first_ || step.index >= end_) return;
  step.steady_run = run_;
  if (has_learnt_) return;

  // A task that waits for one of the tile's first step waits further back each time.
  has_learnt_ = seen_ >= 0 && step.index == seen_ + 1;
  if (!may_move(step) || (has_learnt_ && step.dependencies != dependencies_)) end_ = 0;
  if (!has_learnt_) moves_.clear();
  std::size_t place = 0;
  for_each_place(step, [&](auto ranges) {
    Index& move = has_learnt_ ? moves_[place++] : moves_.emplace_back();
    for (std::size_t axis = 0; axis < ranges.size(); ++axis)
      move[axis] = ranges[axis].begin - move[axis];
  });
  dependencies_ = step.dependencies;
  seen_ = step.index;
}

bool SteadySteps::move(StepTasks& step, std::int64_t index) const {
  if (!has_learnt_ || index >= end_ || step.steady_run != run_) return false;
  const auto steps = static_cast<std::int32_t>(index - std::exchange(step.index, index));
  const Index* move = moves_.data();
  for_each_place(step, [&](auto ranges) {
    for (std::size_t axis = 0; axis < ranges.size(); ++axis)
      ranges[axis].begin += steps * (*move)[axis];
    ++move;
  });
  for (TransferTask& load : step.loads) {
    if (load.receivers > 1) load.multicast += kMulticastsOfStep * steps;
  }
  return true;
}

}  // namespace tilesim

#include "sim/evaluate/analysis/out_of_memory.h"

#include <fmt/format.h>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/ir/hardware/memory_table.h"
#include "sim/ir/program/step_classes.h"
#include "sim/ir/program/step_samples.h"

namespace tilesim {
namespace {

// In the unit that the user stated the capacity in, or is likely to.
std::string amount(Bytes bytes, const Workload& workload, const Hardware& hardware) {
  return workload.is_numbered ? counted(bytes.count() / hardware.element_bytes, "element")
                              : counted(bytes.count(), "byte");
}

const char* capacity_key(const Workload& workload) {
  return workload.is_numbered ? "the capacity" : "scratchpad.capacity";
}

// What a step holds, in words.
class Holdings {
 public:
  Holdings(const SubgraphPlan& plan, const Kernel& kernel) : plan_(plan), kernel_(kernel) {}

  void add(const std::string& what, Bytes space) {
    items_.push_back(fmt::format("{} ({})", what, amount(space, plan_.workload, plan_.hardware)));
    if (space > largest_space_) std::tie(largest_space_, largest_) = std::pair(space, what);
  }

  void add(std::string_view role, const Buffer& buffer, Bytes space) {
    if (space == Bytes(0) || buffer.memory != MemoryId::kScratchpad) return;
    const KernelTensor& held = kernel_.graph.tensors[buffer.tensor];
    add(fmt::format("{} {}{} {}", role, held.is_added ? "on the way to " : "",
                    plan_.workload.label(held.id), box_text(buffer.box, held.tensor->shape.size())),
        space);
  }

  std::string text() const { return listed(items_, 16); }
  const std::string& largest() const { return largest_; }

 private:
  const SubgraphPlan& plan_;
  const Kernel& kernel_;
  std::vector<std::string> items_;
  std::string largest_;
  Bytes largest_space_;
};

template <class Describe>
std::string describe_first_step(const SubgraphPlan& plan, const Describe& describe) {
  std::string text;
  for (const Kernel& kernel : plan.kernels) {
    for_each_step_class(
        kernel, kernel.nest(),
        [&](const StepTasks& step, std::int64_t /*times*/, const DealtTiles& /*tiles*/) {
          if (text.empty()) text = describe(kernel, step);
          return text.empty();
        });
  }
  return text;
}

std::string describe_scratchpad(const SubgraphPlan& plan, const Kernel& kernel,
                                const StepTasks& step) {
  const Workload& workload = plan.workload;
  Holdings holdings(plan, kernel);
  for (const TensorId id : plan.held) {
    holdings.add(
        fmt::format("{} {} {}", workload[id].producer ? "retained" : "pinned", workload.label(id),
                    box_text(workload[id].whole, workload[id].shape.size())),
        plan.share_of(id).bytes);
  }
  for (const Buffer& output : step.outputs) holdings.add("output", output, output.space);
  if (step.accumulator_space.scratchpad() > Bytes(0))
    holdings.add("accumulators, beyond the output", step.accumulator_space.scratchpad());
  for (const Buffer& slice : step.slices) holdings.add("input", slice, slice.space);
  for (const Buffer& piece : step.resident) holdings.add("a copy of", piece, piece.space);
  for (const Buffer& made : step.intermediates) holdings.add("intermediate", made, made.space);
  if (const int others = kernel.walk.resident_tiles() - 1; others > 0)
    holdings.add(counted(others, "other resident tile"), step.space().scratchpad() * others);
  return fmt::format("needs {}, and the scratchpad holds {}. Resident: {}. The largest is {}",
                     amount(kernel.working_set(step).scratchpad(), workload, plan.hardware),
                     amount(plan.hardware.working_set_limit, workload, plan.hardware),
                     holdings.text(), holdings.largest());
}

std::string describe_misfit(const SubgraphPlan& plan, const Kernel& kernel, const StepTasks& step) {
  const Hardware& hardware = plan.hardware;
  const CoreBytes needed = kernel.working_set(step);
  const CoreBytes limit = hardware.step_limit();
  const MemoryId memory =
      *std::ranges::find_if(kCoreMemories, [&](MemoryId one) { return needed[one] > limit[one]; });
  if (memory == MemoryId::kScratchpad) return describe_scratchpad(plan, kernel, step);
  const int tiles = kernel.walk.resident_tiles();
  const MemoryRow row = row_of(memory, hardware);
  return fmt::format("needs {} of {}{}, and {} is {}", counted(needed[memory].count(), "byte"),
                     row.holds, tiles > 1 ? " for " + counted(tiles, "resident tile") : "",
                     row.capacity_key, counted(limit[memory].count(), "byte"));
}

std::optional<SampledSpace> space_with(const SubgraphPlan& plan, Subgraph subgraph,
                                       const std::vector<TensorId>& resident,
                                       const Granularity& tile) try {
  subgraph.granularity = tile;
  subgraph.tile_order.clear();
  return sampled_space(SubgraphPlan(plan.workload, plan.hardware, subgraph, resident));
} catch (const InputError&) {  // past a limit
  return std::nullopt;
}

// Halves whichever size saves the most, until the tile fits.
std::string tiles_that_fit(const SubgraphPlan& plan, const Subgraph& subgraph,
                           const std::vector<TensorId>& resident) {
  Granularity tile = subgraph.granularity;
  std::optional<SampledSpace> best;
  for (bool shrank = true; shrank && !(best && best->fits);) {
    const Granularity from = tile;
    shrank = false;
    for (const auto size :
         {&Granularity::batch, &Granularity::h, &Granularity::w, &Granularity::k}) {
      Granularity smaller = from;
      smaller.*size = ceil_div(from.*size, 2);
      const auto space =
          smaller == from ? std::nullopt : space_with(plan, subgraph, resident, smaller);
      if (!space || (shrank && std::pair(!space->fits, space->working_set) >=
                                   std::pair(!best->fits, best->working_set)))
        continue;
      std::tie(tile, best, shrank) = std::tuple(smaller, space, true);
    }
  }
  if (best && best->fits) {
    return fmt::format(
        "{} w, h or k: w = {}, h = {} and k = {} would fit{}",
        plan.held.empty() ? "Lower" : "Retain less, or lower", tile.w, tile.h, tile.k,
        tile.batch == subgraph.granularity.batch ? ""
                                                 : fmt::format(", with batch = {}", tile.batch));
  }
  if (plan.held_space.bytes >= plan.hardware.working_set_limit) return "Retain less";
  return fmt::format(
      "Even the smallest tiles need {}. Fuse less, or raise {} to that",
      amount(best.value_or(sampled_space(plan)).working_set, plan.workload, plan.hardware),
      capacity_key(plan.workload));
}

}  // namespace

SampledSpace sampled_space(const SubgraphPlan& plan) {
  SampledSpace space;
  for (const Kernel& kernel : plan.kernels) {
    for_each_step_sample(
        kernel, kernel.nest(),
        [&](const StepTasks& step, std::int64_t /*tiles*/, std::int64_t /*steps*/) {
          const CoreBytes needed = kernel.working_set(step);
          space = {
              std::max(space.working_set, needed.scratchpad() + needed[MemoryId::kWeightBuffer]),
              space.fits && kernel.fits(step)};
          return true;
        });
  }
  return space;
}

Diagnostic out_of_memory(const SubgraphPlan& plan, const Schedule& schedule, std::size_t subgraph) {
  const std::string misfit =
      describe_first_step(plan, [&](const Kernel& kernel, const StepTasks& step) {
        if (kernel.fits(step)) return std::string();
        const std::string what = describe_misfit(plan, kernel, step);
        return fmt::format("step {} of tile {} in subgraph {} {}", step.index, step.tile, subgraph,
                           what);
      });
  return {Severity::kError, "out-of-memory", subgraph,
          fmt::format(
              "{}. {}", misfit,
              tiles_that_fit(plan, schedule.subgraphs[subgraph], schedule.resident_in(subgraph)))};
}

Diagnostic intermediates_overflow(const SubgraphPlan& plan, std::size_t subgraph) {
  const auto describe = [&](const Kernel& kernel, const StepTasks& step) {
    const Bytes needed = kernel.working_set(step).scratchpad() + step.uncounted_space;
    if (needed <= plan.hardware.working_set_limit) return std::string();
    Holdings holdings(plan, kernel);
    for (const Buffer& made : step.intermediates) {
      if (kernel.graph.tensors[made.tensor].room == KernelTensor::Room::kScratchpad)
        holdings.add("intermediate", made, kernel.graph[made.tensor].space(made.box));
    }
    return fmt::format(
        "with its intermediates, step {} of tile {} in subgraph {} needs {}, and the scratchpad "
        "holds {}: {}. Lower w, h or k, or fuse less",
        step.index, step.tile, subgraph, counted(needed.count(), "byte"),
        counted(plan.hardware.working_set_limit.count(), "byte"), holdings.text());
  };
  return {Severity::kError, "intermediates-overflow", subgraph,
          describe_first_step(plan, describe)};
}

Diagnostic never_fits(const Workload& workload, OpId op, Bytes needed, const Hardware& hardware) {
  const std::string name = fmt::format("{} ({})", workload.label(op), workload[op].type);
  const auto fault = [](std::string message) {
    return Diagnostic{Severity::kError, "out-of-memory", std::nullopt, std::move(message)};
  };
  if (needed > hardware.working_set_limit && needed < Bytes(limits::kCount)) {
    return fault(fmt::format(
        "{} needs {} even with tiles of one element, and the scratchpad holds {}; raise {}", name,
        amount(needed, workload, hardware), amount(hardware.working_set_limit, workload, hardware),
        capacity_key(workload)));
  }
  std::string keys = capacity_key(workload);
  for (const MemoryRow& row : memories_of(hardware)) {
    if (row.id > MemoryId::kScratchpad && row.id < MemoryId::kCache)
      keys += " or " + row.capacity_key;
  }
  return fault(fmt::format(
      "no tiles were found for {} that fit every memory and keep to the limits on tiles; raise {}",
      name, keys));
}

}  // namespace tilesim

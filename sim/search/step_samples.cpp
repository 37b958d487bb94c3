#include "sim/search/step_samples.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sim/lowering/step_builder.h"

namespace tilesim {
namespace {

// Some of `count` things, with how many each stands for. The first `head` are unlike the rest.
std::vector<std::pair<std::int64_t, std::int64_t>> samples_of(std::int64_t count,
                                                              std::int64_t head) {
  std::vector<std::pair<std::int64_t, std::int64_t>> samples;
  head = std::min(head, count - 1);
  if (head > 0) samples.emplace_back(head / 2, head);
  if (count - head > 1) samples.emplace_back((head + count - 1) / 2, count - head - 1);
  if (count > 0) samples.emplace_back(count - 1, 1);
  return samples;
}

// Leaves the builder holding what the core holds when it comes to the tile at `position`.
void approach(const SubgraphPlan& plan, const SubgraphPlan::Phase& phase, std::int64_t position,
              int cores, std::optional<StepBuilder>& builder) {
  if (position < cores) {
    builder.emplace(plan);
  } else if (const std::int64_t steps =
                 builder->enter_tile(phase, plan.walk.at(position - cores))) {
    builder->build(steps - 1);
  }
}

}  // namespace

// A core's tile before is `cores` places back: for the head of a line it is in another line, and
// for the first lines there is none.
bool for_each_step_sample(const SubgraphPlan& plan, int cores, const StepClassVisitor& visit) {
  const bool down = goes_down(plan.walk.traversal().value_or(Traversal::kRaster));
  const std::int64_t length = down ? plan.grid.rows : plan.grid.columns;
  const auto lines = samples_of(down ? plan.grid.columns : plan.grid.rows, ceil_div(cores, length));
  const auto places = samples_of(length, cores);
  std::optional<StepBuilder> builder(plan);
  for (const SubgraphPlan::Phase& phase : plan.phases) {
    for (const auto& [line, lines_alike] : lines) {
      for (const auto& [along, tiles_alike] : places) {
        const std::int64_t position = line * length + along;
        approach(plan, phase, position, cores, builder);
        const std::int64_t tiles = plan.grid.planes * lines_alike * tiles_alike;
        for (const auto& [index, steps] :
             samples_of(builder->enter_tile(phase, plan.walk.at(position)), 1)) {
          if (!visit(0, builder->build(index), tiles * steps)) return false;
        }
      }
    }
  }
  return true;
}

double busiest_share(const SubgraphPlan& plan, int cores) {
  return static_cast<double>(ceil_div(plan.walk.length(), cores)) / plan.grid.tiles();
}

}  // namespace tilesim

#include "sim/search/step_samples.h"

#include <utility>
#include <vector>

#include "sim/lowering/step_builder.h"

namespace tilesim {
namespace {

// Some of `count` things, with how many each stands for.
std::vector<std::pair<std::int64_t, std::int64_t>> samples_of(std::int64_t count) {
  std::vector<std::pair<std::int64_t, std::int64_t>> samples;
  if (count > 0) samples.emplace_back(0, 1);
  if (count > 2) samples.emplace_back(count / 2, count - 2);
  if (count > 1) samples.emplace_back(count - 1, 1);
  return samples;
}

}  // namespace

bool for_each_step_sample(const SubgraphPlan& plan, int cores, const StepClassVisitor& visit) {
  StepBuilder builder(plan);
  for (const SubgraphPlan::Phase& phase : plan.phases) {
    for (const auto& [row, rows] : samples_of(plan.grid.rows)) {
      for (const auto& [column, columns] : samples_of(plan.grid.columns)) {
        const TilePlace place{0, row, column};
        if (const std::int64_t before = plan.walk.position_of(place) - cores; before >= 0) {
          if (const std::int64_t steps = builder.enter_tile(phase, plan.walk.at(before)))
            builder.build(steps - 1);
        }
        for (const auto& [index, steps] : samples_of(builder.enter_tile(phase, place))) {
          if (!visit(0, builder.build(index), plan.grid.planes * rows * columns * steps))
            return false;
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

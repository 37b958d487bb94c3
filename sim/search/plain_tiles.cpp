#include "sim/search/plain_tiles.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "models/common/matrix_timing.h"
#include "sim/analytic/closed_form.h"
#include "sim/base/limits.h"
#include "sim/lowering/demand.h"
#include "sim/search/step_samples.h"
#include "sim/search/tile_sizes.h"

namespace tilesim {
namespace {

// What a step is taken to cost beyond its work, so that needlessly many steps lose.
constexpr Cycles kStepOverhead{100};
// Of the shorter of the cores' time and their traffic's.
constexpr double kNeverHidden = 0.1;

struct TileEstimate {
  double traffic = 0;  // bytes
  Cycles time;
  Bytes working_set;
  Bytes per_buffer;  // what each further step in flight adds
};

Cycles fill_and_padding(const Step& step, const Hardware& hardware) {
  Cycles busy;
  if (hardware.compute.model != ComputeModel::kSystolic) return busy;
  for (const Task& task : step.tasks) {
    const Work work = task.op->rule->work(task.result.box, task.k);
    if (work.products > 0)
      busy += systolic_cycles(hardware.compute.systolic, work.product, work.products);
  }
  return busy;
}

TileEstimate estimate_tiles(const SubgraphPlan& plan, const Hardware& hardware) {
  TileEstimate total;
  Cycles unhidden;
  const auto add = [&](int /*core*/, const Step& step, std::int64_t count) {
    const StepCost cost = cost_step(step, hardware);
    const Cycles compute = std::max(cost.compute, fill_and_padding(step, hardware));
    const auto times = static_cast<double>(count);
    total.traffic += times * static_cast<double>((step.loaded.bytes + step.stored.bytes).count());
    total.time += (std::max(compute, cost.memory) + kStepOverhead) * times;
    total.working_set = std::max(total.working_set, working_set(plan, step, hardware).bytes);
    total.per_buffer =
        std::max(total.per_buffer,
                 step.slice_space.bytes + (step.count == 1 ? step.output_space.bytes : Bytes(0)));
    unhidden = std::max(unhidden, std::min(compute, cost.memory));
    return true;
  };
  for_each_step_sample(plan, hardware.cores, add);
  const double share = busiest_share(plan, hardware.cores);
  total.time = total.time * share + unhidden;
  // Cores share the memory, so what one saves by smaller tiles the others pay for.
  const Cycles shared(hardware.cores > 1 ? total.traffic / hardware.chip_bandwidth().count() : 0);
  total.time = std::max(total.time, shared) + std::min(total.time, shared) * kNeverHidden;
  return total;
}

class TileChooser {
 public:
  TileChooser(const Workload& workload, const std::vector<OpId>& ops, const Hardware& hardware)
      : workload_(workload), hardware_(hardware), candidate_{ops}, unit_(unit_tile(hardware)) {
    const GridSize extent =
        TensorTiles(workload[workload[ops.back()].output], Granularity{}).size();
    most_ = {extent.columns, std::min(extent.rows, limits::kExtent), 1};
    for (const OpId op : ops) {
      if (workload[op].is_product()) most_.k = reduction_ = workload[op].reduction;
    }
    if (const std::optional<ContestMachine>& contest = workload.contest;
        contest && hardware.compute.model == ComputeModel::kCost) {
      most_ = {std::min(most_.w, contest->native_width), std::min(most_.h, contest->native_height),
               std::min(most_.k, contest->native_width)};
    }
  }

  std::optional<Subgraph> choose() {
    for (const bool relaxed : {false, true}) {
      for (const Choice& choice : choices(relaxed)) {
        candidate_.granularity = choice.granularity;
        candidate_.traversal = choice.traversal;
        // The estimate saw only some of the steps.
        if (closed_form_cost(SubgraphPlan(workload_, candidate_, {}), hardware_)
                .working_set.bytes <= hardware_.working_set_limit)
          return candidate_;
      }
    }
    return std::nullopt;
  }

 private:
  struct Choice {
    Granularity granularity;
    Traversal traversal;
    TileEstimate estimate;
  };

  // Up to the matrix unit's size, a product's tile grows evenly in all directions.
  // Tiles below that size are not worth the time that they take to cost on very many ops.
  bool suits_unit(const Granularity& tile) const {
    constexpr std::size_t kManyOps = 64;
    if (candidate_.ops.size() > kManyOps &&
        (tile.w < std::min(unit_.w, most_.w) || tile.h < std::min(unit_.h, most_.h)))
      return false;
    const std::int64_t side = std::max({tile.w, tile.h, result().is_image ? unit_.h : 1});
    const auto covers = [&](std::int64_t Granularity::*axis) {
      return tile.*axis >= std::min({side, unit_.*axis, most_.*axis});
    };
    return reduction_ == 0 ||
           (covers(&Granularity::w) && covers(&Granularity::h) && covers(&Granularity::k));
  }

  bool could_fit(const Granularity& tile) const {
    const Tensor& output = result();
    const TensorTiles tiles(output, tile);
    const double steps = tiles.size().tiles() * static_cast<double>(ceil_div(
                                                    std::max<std::int64_t>(reduction_, 1), tile.k));
    return steps <= limits::kSteps &&
           output.bytes(tiles.box({})->elements()) <= hardware_.working_set_limit &&
           !looks_up_too_many_rows(workload_, candidate_.ops, tile);
  }

  const Tensor& result() const { return workload_[workload_[candidate_.ops.back()].output]; }

  // An image's lines are cut evenly, so that a sampled part stands for the others.
  std::vector<std::int64_t> heights() const {
    std::vector<std::int64_t> sizes = sizes_up_to(most_.h, unit_.h);
    const std::int64_t line = result().is_image ? result().whole.columns() : 1;
    for (std::int64_t& size : sizes)
      size = size < line ? ceil_div(line, ceil_div(line, size)) : size;
    return sizes;
  }

  // Best first.
  std::vector<Choice> choices(bool relaxed) {
    std::vector<Choice> found;
    for (const std::int64_t w : sizes_up_to(most_.w, unit_.w)) {
      for (const std::int64_t h : heights()) {
        for (const std::int64_t k : sizes_up_to(most_.k, unit_.k)) {
          if ((relaxed || suits_unit({w, h, k})) && could_fit({w, h, k}))
            add_choices({w, h, k}, relaxed, found);
        }
      }
    }
    // Halos make the traffic of an image's tilings differ by a little, which is worth no time.
    double enough = result().is_image ? HUGE_VAL : 0;
    for (const Choice& choice : found) enough = std::min(enough, 1.1 * choice.estimate.traffic);
    // The least traffic would leave all cores but one idle.
    if (hardware_.cores > 1) enough = HUGE_VAL;
    std::ranges::stable_sort(found, {}, [&](const Choice& choice) {
      const std::int64_t run = result().is_image ? choice.granularity.h : choice.granularity.w;
      return std::tuple(std::max(choice.estimate.traffic, enough), choice.estimate.time, -run);
    });
    return found;
  }

  // The order matters only where a tile has one step, whose slices the next tile may keep.
  void add_choices(const Granularity& tile, bool relaxed, std::vector<Choice>& found) {
    candidate_.granularity = tile;
    for (const Traversal traversal : {Traversal::kRaster, Traversal::kColumn}) {
      candidate_.traversal = traversal;
      const SubgraphPlan plan(workload_, candidate_, {});
      const TileEstimate estimate = estimate_tiles(plan, hardware_);
      const std::int64_t further =
          relaxed ? 0 : std::min<std::int64_t>(hardware_.sequencer.buffers, 4) - 1;
      if (estimate.working_set > hardware_.working_set_limit ||
          estimate.working_set + estimate.per_buffer * further > hardware_.scratchpad.capacity)
        return;
      found.push_back({tile, traversal, estimate});
      if (tile.k < reduction_ || plan.grid.rows == 1 || plan.grid.columns == 1) return;
    }
  }

  const Workload& workload_;
  const Hardware& hardware_;
  Subgraph candidate_;
  Granularity unit_;
  Granularity most_;
  std::int64_t reduction_ = 0;
};

}  // namespace

std::optional<Subgraph> plain_tiles(const Workload& workload, const std::vector<OpId>& ops,
                                    const Hardware& hardware) {
  return TileChooser(workload, ops, hardware).choose();
}

}  // namespace tilesim

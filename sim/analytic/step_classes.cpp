#include "sim/analytic/step_classes.h"

#include <algorithm>
#include <array>
#include <set>

#include "sim/lowering/step_builder.h"

// The rules ask only how large a piece is and whether two pieces are equal, never whether they are
// neighbours. So the indices of a loop that give equal sizes are interchangeable, and form a run.
// Once `history` steps of a run are made, all further turns of it cost the same, and its last turn
// stands for them. That leaves the builder with the very step that the next run comes after.
namespace tilesim {
namespace {

struct Loop {
  std::int64_t length = 1;      // of one part, in elements
  std::set<std::int64_t> cuts;  // the indices at which a new run starts
  bool never_repeats = false;
  bool last_is_apart = false;

  // Something `extent` long ends here, perhaps in a clipped part.
  void ends_at(std::int64_t extent) {
    cuts.insert(last_is_apart ? (extent - 1) / length : extent / length);
    cuts.insert(ceil_div(extent, length));
  }

  std::int64_t end_of_run(std::int64_t index, std::int64_t count, bool backwards) const {
    if (never_repeats) return index + 1;
    if (backwards) {
      const auto passed = cuts.lower_bound(count - index);
      return passed == cuts.begin() ? count : count - *std::prev(passed);
    }
    const auto next = cuts.upper_bound(index);
    return next == cuts.end() ? count : std::min(count, *next);
  }
};

using Loops = std::array<Loop, kMaxRank + 1>;

// Parts of equal length coincide along a whole diagonal. Others can only where both are the last.
void mark_meeting(const LoopSet& meeting, Loops& loops) {
  for (std::size_t a = 0; a < loops.size(); ++a) {
    for (std::size_t b = 0; meeting[a] && b < loops.size(); ++b) {
      if (a == b || !meeting[b]) continue;
      loops[a].last_is_apart = true;
      loops[a].never_repeats |= loops[a].length == loops[b].length;
    }
  }
}

Loops loops_of(const SubgraphPlan& plan, const Regularity& regularity) {
  Loops loops;
  loops[kRowAxis].length = plan.granularity.h;
  loops[kColumnAxis].length = plan.granularity.w;
  loops[kReductionLoop] = {
      .length = plan.granularity.k, .never_repeats = !regularity.holds, .last_is_apart = true};
  for (const LoopSet& meeting : regularity.meetings) mark_meeting(meeting, loops);
  for (const std::int64_t reduction : regularity.reductions)
    loops[kReductionLoop].ends_at(reduction);
  for (const TensorId output : plan.fusion.outputs()) {
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const std::int64_t extent = plan.workload[output].whole[axis].size;
      if (axis >= kRowAxis || extent > 1) loops[axis].ends_at(extent);
    }
  }
  return loops;
}

bool outputs_share_planes(const SubgraphPlan& plan) {
  const Box& first = plan.workload[plan.fusion.outputs()[0]].whole;
  return std::ranges::all_of(plan.fusion.outputs(), [&](TensorId output) {
    return std::equal(first.axes.begin(), first.axes.begin() + kRowAxis,
                      plan.workload[output].whole.axes.begin());
  });
}

class ClassWalk {
 public:
  ClassWalk(const SubgraphPlan& plan, const Regularity& regularity, const StepClassVisitor& visit)
      : plan_(plan),
        history_(regularity.history),
        visit_(visit),
        loops_(loops_of(plan, regularity)),
        builder_(plan) {}

  bool by_classes_of_tiles() {
    for (const SubgraphPlan::Phase& phase : plan_.phases) {
      phase_ = &phase;
      walk_planes(0, 0, 1);
    }
    return goes_on_;
  }

  bool tile_by_tile(int core, int cores) {
    core_ = core;
    for (const SubgraphPlan::Phase& phase : plan_.phases) {
      phase_ = &phase;
      for (std::int64_t tile = core; goes_on_ && tile < plan_.walk.length(); tile += cores)
        walk_steps(tile, 1);
    }
    return goes_on_;
  }

 private:
  // Calls turn(index, how many turns it stands for). Turns `period` apart are alike.
  template <class Turn>
  void walk(const Loop& loop, std::int64_t count, bool backwards, std::int64_t period,
            Turn&& turn) {
    for (std::int64_t index = 0; goes_on_ && index < count;) {
      const std::int64_t end = loop.end_of_run(index, count, backwards);
      const std::int64_t made_before = made_;
      do {
        turn(index++, 1);
      } while (goes_on_ && index < end && made_ > made_before &&
               (made_ - made_before < history_ || (end - index) % period != 0));
      const std::int64_t times = (end - index) / period;
      for (index = end - period; goes_on_ && times > 0 && index < end; ++index) turn(index, times);
      index = end;
    }
  }

  void walk_planes(int axis, std::int64_t plane, std::int64_t times) {
    if (axis == kRowAxis) return walk_lines(plane, times);
    const std::int64_t count = plan_.workload[plan_.fusion.outputs()[0]].whole[axis].size;
    walk(loops_[axis], count, false, 1, [&](std::int64_t index, std::int64_t alike) {
      walk_planes(axis + 1, plane * count + index, times * alike);
    });
  }

  void walk_lines(std::int64_t plane, std::int64_t times) {
    const Traversal traversal = *plan_.walk.traversal();
    const bool down = goes_down(traversal);
    const std::int64_t lines = down ? plan_.grid.columns : plan_.grid.rows;
    const std::int64_t length = down ? plan_.grid.rows : plan_.grid.columns;
    const auto walk_line = [&](std::int64_t line, std::int64_t lines_alike) {
      walk(loops_[down ? kRowAxis : kColumnAxis], length, snakes(traversal) && line % 2 == 1, 1,
           [&](std::int64_t along, std::int64_t alike) {
             walk_steps((plane * lines + line) * length + along, times * lines_alike * alike);
           });
    };
    walk(loops_[down ? kColumnAxis : kRowAxis], lines, false, snakes(traversal) ? 2 : 1, walk_line);
  }

  void walk_steps(std::int64_t position, std::int64_t times) {
    const std::int64_t count = builder_.enter_tile(*phase_, plan_.walk.at(position));
    walk(loops_[kReductionLoop], count, false, 1, [&](std::int64_t index, std::int64_t alike) {
      ++made_;
      goes_on_ = visit_(core_, builder_.build(index), times * alike);
    });
  }

  const SubgraphPlan& plan_;
  std::int64_t history_;
  const StepClassVisitor& visit_;
  Loops loops_;
  StepBuilder builder_;
  const SubgraphPlan::Phase* phase_ = nullptr;
  int core_ = 0;
  std::int64_t made_ = 0;
  bool goes_on_ = true;
};

}  // namespace

bool for_each_step_class(const SubgraphPlan& plan, const Regularity& regularity, int cores,
                         const StepClassVisitor& visit) {
  if (plan.fusion.outputs().empty()) return true;  // it had only free ops
  if (regularity.holds && cores == 1 && plan.walk.traversal() && outputs_share_planes(plan))
    return ClassWalk(plan, regularity, visit).by_classes_of_tiles();
  for (int core = 0; core < plan.busy_cores(cores); ++core) {
    if (!ClassWalk(plan, regularity, visit).tile_by_tile(core, cores)) return false;
  }
  return true;
}

}  // namespace tilesim

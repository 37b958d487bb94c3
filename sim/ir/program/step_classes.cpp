#include "sim/ir/program/step_classes.h"

#include <algorithm>
#include <array>

#include "sim/ir/program/step_stream.h"
#include "sim/ir/program/subgraph_plan.h"

// The rules ask only how large a box is and whether two boxes are equal, never whether they are
// neighbours. So the indices of a loop that give equal sizes are interchangeable, and form a run.
// Once `history` steps of a run are made, all further turns of it cost the same, and its last turn
// stands for them. That leaves the builder with the very step that the next run comes after.
namespace tilesim {
namespace {

struct Loop {
  std::int64_t part = 1;                 // the length of one turn, in elements
  std::vector<std::int64_t> run_starts;  // sorted
  bool never_repeats = false;
  bool last_is_apart = false;

  // Something `extent` long ends here, perhaps in a clipped part.
  void ends_at(std::int64_t extent) {
    for (const std::int64_t start :
         {last_is_apart ? (extent - 1) / part : extent / part, ceil_div(extent, part)})
      run_starts.insert(std::ranges::upper_bound(run_starts, start), start);
  }

  std::int64_t end_of_run(std::int64_t index, std::int64_t count, bool backwards) const {
    if (never_repeats) return index + 1;
    if (backwards) {
      const auto passed = std::ranges::lower_bound(run_starts, count - index);
      return passed == run_starts.begin() ? count : count - *std::prev(passed);
    }
    const auto next = std::ranges::upper_bound(run_starts, index);
    return next == run_starts.end() ? count : std::min(count, *next);
  }
};

using Loops = std::array<Loop, kReductionLoop + 1>;

// Parts of equal length coincide along a whole diagonal. Others can only where both are the last.
void mark_shared_axis(const LoopSet& sharing, Loops& loops) {
  for (std::size_t a = 0; a < loops.size(); ++a) {
    for (std::size_t b = 0; sharing[a] && b < loops.size(); ++b) {
      if (a == b || !sharing[b]) continue;
      loops[a].last_is_apart = true;
      loops[a].never_repeats |= loops[a].part == loops[b].part;
    }
  }
}

Loops loops_of(const Kernel& kernel, const LoopNest& nest) {
  Loops loops;
  for (int axis = 0; axis < kRowAxis; ++axis)
    loops[axis].part = kernel.phases[0][0].tiles.leading_size(axis);
  loops[kRowAxis].part = kernel.granularity.h;
  loops[kColumnAxis].part = kernel.granularity.w;
  loops[kReductionLoop].part = kernel.granularity.k;
  loops[kReductionLoop].never_repeats = !nest.steps_repeat_with(kernel.granularity.k);
  for (const LoopSet& sharing : nest.shared_axes) mark_shared_axis(sharing, loops);
  for (const int output : kernel.graph.outputs) {
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const std::int64_t extent = kernel.graph[output].whole[axis].size;
      if (axis >= kRowAxis || extent > 1) loops[axis].ends_at(extent);
      // Perhaps only the first tile along the axis stores it.
      if (axis >= kRowAxis && kernel.graph.tensors[output].is_also_stored)
        loops[axis].ends_at(loops[axis].part);
    }
  }
  return loops;
}

bool tiles_form_runs(const Kernel& kernel, const LoopNest& nest) {
  const KernelGraph& graph = kernel.graph;
  const Box& first = graph[graph.outputs[0]].whole;
  const auto shares_planes = [&](int output) {
    return std::equal(first.axes.begin(), first.axes.begin() + kRowAxis,
                      graph[output].whole.axes.begin());
  };
  const std::optional<Traversal> traversal = kernel.walk.traversal();
  return nest.tiles_repeat && !kernel.has_row_groups() && kernel.walk.seats() == 1 && traversal &&
         goes_by_lines(*traversal) && std::ranges::all_of(graph.outputs, shares_planes);
}

class ClassWalk {
 public:
  ClassWalk(const Kernel& kernel, const LoopNest& nest, const StepClassVisitor& visit)
      : kernel_(kernel),
        history_(nest.history),
        visit_(visit),
        loops_(loops_of(kernel, nest)),
        builder_(kernel) {}

  bool by_runs_of_tiles() {
    for (const Kernel::Phase& phase : kernel_.phases) {
      phase_ = &phase;
      walk_planes(0, 0, 1);
    }
    return goes_on_;
  }

  // With the steps that the first tile of the class comes after.
  bool walk_class(const TileClass& alike) {
    const TileWalk& walk = kernel_.walk;
    phase_ = kernel_.phases.data();
    builder_.forget_step_before();
    for (std::int64_t wave = std::max<std::int64_t>(alike.wave - history_, 0); wave < alike.wave;
         ++wave) {
      const std::int64_t steps =
          builder_.enter_tile(*phase_, walk.at(*walk.position_for(alike.seat, wave)));
      for (std::int64_t index = std::max<std::int64_t>(steps - history_, 0); index < steps; ++index)
        builder_.build(index, *step_);
    }
    dealt_ = &alike.tiles;
    walk_steps(*walk.position_for(alike.seat, alike.wave), alike.tiles.count);
    return goes_on_;
  }

  bool tile_by_tile() {
    const TileWalk& walk = kernel_.walk;
    for (int core = 0; core < walk.busy_cores(); ++core) {
      one_tile_.by_core[0].core = core;
      for (int slot = 0; slot < walk.resident_tiles(); ++slot) walk_seat(walk.seat_of(core, slot));
    }
    return goes_on_;
  }

 private:
  void walk_seat(int seat) {
    builder_.forget_step_before();
    for (const Kernel::Phase& phase : kernel_.phases) {
      phase_ = &phase;
      for (std::int64_t wave = 0; goes_on_ && wave < kernel_.walk.waves(); ++wave) {
        if (const auto position = kernel_.walk.position_for(seat, wave)) walk_steps(*position, 1);
      }
    }
  }

  // Calls turn(index, how many turns it stands for). Turns `period` apart are alike.
  template <class Turn>
  void walk(const Loop& loop, std::int64_t count, bool backwards, std::int64_t period,
            const Turn& turn) {
    for (std::int64_t begin = 0; goes_on_ && begin < count;) {
      const std::int64_t end = loop.end_of_run(begin, count, backwards);
      const std::int64_t periods = (end - warm_up(begin, end, period, turn)) / period;
      for (std::int64_t index = end - period; goes_on_ && periods > 0 && index < end; ++index)
        turn(index, periods);
      begin = end;
    }
  }

  // Takes a run's turns singly, until what came before it has no more say and whole periods are
  // left. Returns the first turn that it did not take.
  template <class Turn>
  std::int64_t warm_up(std::int64_t index, std::int64_t end, std::int64_t period,
                       const Turn& turn) {
    const std::int64_t made_before = made_;
    while (goes_on_ && index < end &&
           (made_ - made_before < history_ || (end - index) % period != 0)) {
      turn(index++, 1);
      if (made_ == made_before) return end;  // no output is live in this run
    }
    return index;
  }

  void walk_planes(int axis, std::int64_t plane, std::int64_t times) {
    if (axis == kRowAxis) return walk_lines(plane, times);
    const std::int64_t count =
        ceil_div(kernel_.graph[kernel_.graph.outputs[0]].whole[axis].size, loops_[axis].part);
    walk(loops_[axis], count, false, 1, [&](std::int64_t index, std::int64_t alike) {
      walk_planes(axis + 1, plane * count + index, times * alike);
    });
  }

  void walk_lines(std::int64_t plane, std::int64_t times) {
    const Traversal traversal = *kernel_.walk.traversal();
    const bool down = goes_down(traversal);
    const std::int64_t lines = down ? kernel_.grid.columns : kernel_.grid.rows;
    const std::int64_t length = down ? kernel_.grid.rows : kernel_.grid.columns;
    const auto walk_line = [&](std::int64_t line, std::int64_t lines_alike) {
      walk(loops_[down ? kRowAxis : kColumnAxis], length, snakes(traversal) && line % 2 == 1, 1,
           [&](std::int64_t along, std::int64_t alike) {
             walk_steps((plane * lines + line) * length + along, times * lines_alike * alike);
           });
    };
    walk(loops_[down ? kColumnAxis : kRowAxis], lines, false, snakes(traversal) ? 2 : 1, walk_line);
  }

  void walk_steps(std::int64_t position, std::int64_t times) {
    const std::int64_t count = builder_.enter_tile(*phase_, kernel_.walk.at(position));
    Loop& steps = loops_[kReductionLoop];
    steps.run_starts.clear();
    if (count > 1) builder_.add_uneven_steps(steps.run_starts);
    std::ranges::sort(steps.run_starts);
    walk(steps, count, false, 1, [&](std::int64_t index, std::int64_t alike) {
      ++made_;
      builder_.build(index, *step_);
      goes_on_ = visit_(*step_, times * alike, *dealt_);
    });
  }

  const Kernel& kernel_;
  std::int64_t history_;
  const StepClassVisitor& visit_;
  Loops loops_;
  StepBuilder builder_;
  ScratchStep step_;
  const Kernel::Phase* phase_ = nullptr;
  DealtTiles one_tile_ = DealtTiles::one_on(0);
  const DealtTiles* dealt_ = &one_tile_;
  std::int64_t made_ = 0;
  bool goes_on_ = true;
};

}  // namespace

bool for_each_step_class(const Kernel& kernel, const LoopNest& nest,
                         const StepClassVisitor& visit) {
  ClassWalk walk(kernel, nest, visit);
  if (tiles_form_runs(kernel, nest)) return walk.by_runs_of_tiles();
  if (!tiles_can_be_sorted(kernel, nest)) return walk.tile_by_tile();
  bool goes_on = true;
  for_each_tile_class(kernel, nest,
                      [&](const TileClass& alike) { return goes_on = walk.walk_class(alike); });
  return goes_on;
}

bool for_each_step(const Kernel& kernel, const StepClassVisitor& visit) {
  ScratchStep step;
  for (int core = 0; core < kernel.walk.busy_cores(); ++core) {
    const DealtTiles tile = DealtTiles::one_on(core);
    for (int slot = 0; slot < kernel.walk.resident_tiles(); ++slot) {
      for (StepStream steps(kernel, kernel.walk.seat_of(core, slot)); steps.next(*step);) {
        if (!visit(*step, 1, tile)) return false;
      }
    }
  }
  return true;
}

double steps_made_for_classes(const Kernel& kernel, const LoopNest& nest) {
  if (!nest.steps_repeat_with(kernel.granularity.k)) return most_steps(kernel);
  return tiles_form_runs(kernel, nest) ? 0 : kernel.grid.tiles();
}

}  // namespace tilesim

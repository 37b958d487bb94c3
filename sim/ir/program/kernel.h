#pragma once

#include <vector>

#include "models/common/task.h"
#include "sim/ir/program/kernel_graph.h"
#include "sim/ir/program/loop_nest.h"
#include "sim/ir/schedule/tile_order.h"

namespace tilesim {

class RetainedOwners;

// One grid of tiles that all cores work through, between two barriers.
struct Kernel {
  struct Output {
    int tensor;
    TensorTiles tiles;
    Follows rows = Follows::kRows;
    Follows columns = Follows::kColumns;
  };
  using Phase = std::vector<Output>;

  const Hardware* hardware;
  ExecutionRules rules;
  KernelGraph graph;
  Granularity granularity;
  GridSize grid;
  TileWalk walk;
  std::vector<Phase> phases;
  std::int64_t buffers;
  bool overlaps_steps;  // it has tasks that may overtake those of earlier steps
  Volume held_space;    // of each scratchpad, by retained and pinned tensors
  bool channels_last;
  const RetainedOwners* owners = nullptr;  // null: resident tensors are taken to be evenly spread
  KernelStyle style;
  Product padding{1, 1, 1};  // see missed_multiples()
  mutable std::optional<LoopNest> known_nest;

  // It is worked out when it is first asked for, so a kernel serves one thread.
  const LoopNest& nest() const {
    if (!known_nest) known_nest = loop_nest_of(graph);
    return *known_nest;
  }

  bool is_padded() const { return padding.m > 1 || padding.n > 1; }
  // With the padding of a tile that is not aligned.
  Box padded(const Buffer& buffer) const;

  bool has_row_groups() const { return !phases[0][0].tiles.first_rows_of_groups().empty(); }
  // No cluster reaches over the grid's edge.
  bool has_whole_clusters() const {
    return grid.rows % walk.cluster().h == 0 && grid.columns % walk.cluster().w == 0;
  }

  // What a core needs of each memory, with such a step in each of its resident tiles.
  CoreBytes working_set(const StepTasks& step) const {
    return CoreBytes::in_scratchpad(held_space.bytes) + step.space() * walk.resident_tiles();
  }
  Elements working_set_elements(const StepTasks& step) const {
    return held_space.elements + (step.step_elements + step.tile_elements) * walk.resident_tiles();
  }
  bool fits(const StepTasks& step) const {
    return working_set(step).fits_in(hardware->step_limit());
  }
  // What the step leaves of its tile's part of each memory.
  CoreBytes spare_space(const StepTasks& step) const {
    return (hardware->core_capacity() - working_set(step)) / walk.resident_tiles();
  }
  // How many steps like this one, of one tile, are in the scratchpad at once, at most.
  std::int64_t depth_that_fits(const StepTasks& step) const;
};

}  // namespace tilesim

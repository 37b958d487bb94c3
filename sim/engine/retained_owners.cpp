#include "sim/engine/retained_owners.h"

namespace tilesim {

void RetainedOwners::note_retained(const SubgraphPlan& plan) {
  if (cores_ == 1) return;
  for (const TensorId tensor : plan.held) {
    if (!plan.retains(tensor)) {
      dealings_.erase(tensor);
    } else if (plan.fusion.produces(tensor)) {
      dealings_.insert_or_assign(
          tensor,
          Dealing{TensorTiles(plan.workload[tensor], plan.granularity), plan.grid, plan.walk});
    }
  }
}

Elements RetainedOwners::remote_part(const Piece& piece, int core) const {
  Elements remote;
  const auto found = dealings_.find(piece.tensor);
  if (found == dealings_.end()) return remote;
  const auto& [tiles, grid, walk] = found->second;
  const auto [first, last] = tiles.touched_by(piece.box);
  for (std::int64_t plane = first.plane; plane <= last.plane; ++plane) {
    for (std::int64_t row = first.row; row <= last.row; ++row) {
      for (std::int64_t column = first.column; column <= last.column; ++column) {
        const std::int64_t position =
            walk.position_of({plane % grid.planes, row % grid.rows, column % grid.columns});
        if (position % cores_ != core)
          remote += tiles.box({plane, row, column})->intersection(piece.box).elements();
      }
    }
  }
  return remote;
}

}  // namespace tilesim

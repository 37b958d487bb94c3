#pragma once

#include <vector>

#include "sim/lowering/piece_index.h"
#include "sim/lowering/subgraph_plan.h"

namespace tilesim {

inline Volume space_of(const Tensor& tensor, const Box& box) {
  return Volume::of(tensor.occupancy(box), tensor.dtype.bits);
}

// Makes any step of any tile, by the rules of docs/execution-model.md. "The step before" is the
// one that it made last.
class StepBuilder {
 public:
  explicit StepBuilder(const SubgraphPlan& plan) : plan_(plan) {}

  // Returns the number of the tile's steps: 0 if no output is live there.
  std::int64_t enter_tile(const SubgraphPlan::Phase& phase, const TilePlace& place);
  // Valid until the next call of either function.
  const Step& build(std::int64_t index);

 private:
  // The pieces of one kind that this step has, and that the step before had.
  struct Holding {
    explicit Holding(bool by_axes) : index(by_axes), index_before(by_axes) {}
    void advance(std::vector<Piece>& current);
    // Returns whether this step had not asked for `piece` yet, and the step before neither.
    bool add(std::vector<Piece>& current, const Piece& piece);

    PieceIndex index;
    PieceIndex index_before;
    std::vector<Piece> before;
  };

  void find_tile_ops();
  void measure_accumulators();
  void ask_for_needs(const Task& task);
  void ask(const Piece& piece);
  void make_strips();
  void drop_parts_of_whole_slices();
  void measure_step();

  const SubgraphPlan& plan_;
  Step step_;
  Holding slices_{false};
  Holding resident_{false};
  Holding strips_{true};

  std::vector<Piece> tile_results_;
  PieceIndex tile_index_{false};
  std::vector<Task> tile_products_;
  std::vector<Task> tile_others_;
  std::vector<Piece> last_step_inputs_;  // of `tile_others_`

  // Kept between calls only so that steps don't allocate.
  std::vector<Need> needs_;
  std::vector<Volume> output_tiles_;
  std::vector<Volume> accumulators_;
  std::vector<TensorId> whole_slices_;
};

}  // namespace tilesim

#pragma once

#include <memory>
#include <vector>

#include "sim/ir/program/buffer_index.h"
#include "sim/ir/program/loop_nest.h"
#include "sim/ir/program/scratch_step.h"
#include "sim/ir/program/task_maker.h"

namespace tilesim {

class ClusterPeers;

// Makes any step of any tile, by the rules of docs/execution-model.md: which boxes it holds and
// computes, and then its tasks. "The step before" is the one that it made last.
class StepBuilder {
 public:
  // With no core, a resident tensor is taken to be evenly spread.
  explicit StepBuilder(const Kernel& kernel, std::optional<int> core = std::nullopt,
                       bool sees_cluster = true);
  ~StepBuilder();

  // Returns the number of the tile's steps: 0 if no output is live there.
  std::int64_t enter_tile(const Kernel::Phase& phase, const TilePlace& place);
  // Of its live outputs together.
  Elements tile_elements() const;
  // Among all the steps of their reductions, which ones those of the tile start and end with.
  struct Ends {
    Range first;
    Range last;
  };
  Ends ends() const;

  // Overwrites `step`, but for its number and its values.
  void build(std::int64_t index, StepTasks& step);
  // The same as far as its loads, as if the core were in no cluster.
  void build_loads(std::int64_t index, StepTasks& step);
  // For a step like the one before, which was made in another way.
  void count_as_made(const StepTasks& step) { tasks_.count_as_made(step); }

  // The next step keeps nothing, as a core's first.
  void forget_step_before();

  // Adds the indices of the tile's steps that are unlike the step before: where a reduction comes
  // to its end, and where a mask hides some of a step.
  void add_uneven_steps(std::vector<std::int64_t>& indices) const;

 private:
  // The buffers of one kind that the step before had.
  struct Holding {
    explicit Holding(bool by_axes) : index(by_axes), index_before(by_axes) {}
    // Returns whether this step had not asked for `buffer` yet, and the step before neither.
    bool add(std::vector<Buffer>& current, const Buffer& buffer);
    void remember(const std::vector<Buffer>& current);

    BufferIndex index;
    BufferIndex index_before;
    std::vector<Buffer> before;
  };

  struct TileReduction {
    OpPart part;
    std::int64_t first_step;  // among the steps of the whole reduction
    std::int64_t steps;
    Range unmasked;
  };

  void add_gathered_outputs(const Kernel::Phase& phase, const TilePlace& place);
  void find_boxes(std::int64_t index, StepTasks& step);
  void find_tile_ops();
  void measure_accumulators();
  void ask_for_needs(const OpPart& part, StepTasks& step);
  void ask(const Buffer& buffer, StepTasks& step);
  void drop_parts_of_whole_slices(StepTasks& step);

  const Kernel* kernel_;
  TaskMaker tasks_;
  std::unique_ptr<ClusterPeers> peers_;  // null with no cluster
  Holding slices_{false};
  Holding resident_{false};
  Holding strips_{true};

  std::int64_t tile_ = 0;
  std::int64_t count_ = 0;
  std::vector<Buffer> tile_results_;  // the live outputs come first
  std::size_t live_outputs_ = 0;
  BufferIndex tile_index_{false};
  std::vector<Buffer> stored_outputs_;
  Volume output_space_;
  CoreBytes accumulator_space_;
  Elements accumulator_elements_;  // in the scratchpad
  bool multiplies_ = false;
  std::vector<TileReduction> tile_reductions_;
  std::vector<OpPart> tile_others_;
  std::vector<Buffer> last_step_inputs_;  // of `tile_others_`

  // Kept between calls only so that steps don't allocate.
  std::vector<Need> needs_;
  std::vector<Volume> output_tiles_;
  std::vector<Volume> accumulators_;
  std::vector<int> whole_slices_;
};

}  // namespace tilesim

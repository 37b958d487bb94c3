#pragma once

#include <optional>
#include <vector>

#include "sim/ir/program/kernel.h"

namespace tilesim {

// The compute time that an op's base cost states for a part of its work.
Cycles stated_cost(double base_cost, std::int64_t reduction, const OpPart& part,
                   const Hardware& hardware);

// What a collective sends over the link, and receives, for that box of its result.
Bytes exchanged_bytes(const Exchange& exchange, const Tensor& result, const Box& box);

// Turns a step's boxes into its tasks, and measures its buffers.
class TaskMaker {
 public:
  TaskMaker(const Kernel& kernel, std::optional<int> core);

  // `writes_out` says that the tile's results have to leave the matrix unit's accumulators.
  void make(StepTasks& step, bool writes_out);

  // Only the loads, for another core of the cluster to see.
  void make_loads(StepTasks& step);

  // Later tasks wait for earlier ones by their distance.
  void count_as_made(const StepTasks& step);

  void forget_step_before() { slices_before_.clear(); }

 private:
  void add_loads(StepTasks& step);
  Box left_to_load(const Buffer& slice, std::size_t index) const;
  std::int64_t short_rows_in(const Tensor& tensor, const Box& box) const;
  void add_fetches(StepTasks& step) const;
  void add_exchanges(StepTasks& step) const;
  void measure_intermediates(StepTasks& step) const;
  void add_computes(StepTasks& step, int part);
  void hold_up_products(StepTasks& step) const;
  void overlap_subtiles(StepTasks& step) const;
  std::int64_t elements_to_widen(const OpPart& part);
  void add_product(StepTasks& step, int part, const Work& work, std::int64_t useful,
                   bool follows_own_task);
  ComputeTask& add_compute(StepTasks& step, int part, Unit unit, bool follows_own_task);
  void wait_for_producers(const KernelOp& op, StepTasks& step) const;
  void close_tile(StepTasks& step, bool writes_out);
  TransferTask& add_transfer(const Buffer& buffer, const Box& box, int index, Direction direction,
                             StepTasks& step) const;
  // The box as the hardware handles it: at an edge, perhaps as large as any other tile.
  Box as_handled(const Buffer& buffer) const;
  Volume space_of(const Tensor& tensor, const Buffer& buffer) const;
  Bytes handled_bytes(const Buffer& buffer) const;

  const Kernel* kernel_;
  const Hardware* hardware_;
  std::optional<int> core_;
  bool pads_;  // some boxes are handled as larger ones
  std::int64_t tasks_made_ = 0;
  std::vector<std::int64_t> last_task_of_op_;
  std::vector<Need> needs_;
  std::vector<Buffer> slices_before_;  // only where halos are kept
};

}  // namespace tilesim

#include "sim/search/pipeline_estimate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/common/matrix_timing.h"
#include "sim/lowering/demand.h"
#include "sim/lowering/kernel.h"

namespace tilesim {
namespace {

Cycles product_time(const Workload& workload, const Op& op, Work work, const Hardware& hardware) {
  const Kernel kernel = kernel_of(workload, op, hardware).value_or(Kernel{});
  if (kernel.transposed()) std::swap(work.product.m, work.product.n);
  return product_cycles(hardware.compute, kernel.tile, work.product, work.products);
}

}  // namespace

PipelineEstimate::PipelineEstimate(const SubgraphPlan& plan, const Hardware& hardware,
                                   DramRates& dram, double share)
    : plan_(plan),
      hardware_(hardware),
      dram_(dram),
      share_(share),
      busy_cores_(std::min<double>(hardware.cores, plan.grid.tiles())) {}

PipelineEstimate::Busy PipelineEstimate::compute_time(const Step& step) const {
  Bytes through_port = step.slice_space.bytes + step.stored.bytes;
  for (const Piece& piece : step.resident)
    through_port += plan_.workload[piece.tensor].bytes(piece.box.elements());
  Cycles port = through_port / hardware_.scratchpad.bandwidth;

  Busy busy;
  std::optional<Cycles> matrix_start;
  std::optional<Cycles> vector_start;
  const auto run = [&](std::optional<Cycles>& start, Cycles duration) {
    if (!start) start = busy.all;
    busy.all += std::max(duration, std::exchange(port, {}));
    busy.longest_unit = std::max(busy.longest_unit, busy.all - *start);
  };
  for (const Task& task : step.tasks) {
    if (hardware_.compute.model == ComputeModel::kCost) {
      run(matrix_start, stated_cost(task, hardware_));
      continue;
    }
    const Work work = task.op->rule->work(task.result.box, task.k);
    if (work.products > 0)
      run(matrix_start, product_time(plan_.workload, *task.op, work, hardware_));
    if (work.vector_ops > 0)
      run(vector_start, Cycles(ceil_div(work.vector_ops, hardware_.compute.lanes)));
  }
  const Cycles write_out = step.stored.bytes / hardware_.compute.write_out;
  if (write_out > Cycles(0)) run(matrix_start, write_out);
  return busy;
}

Cycles PipelineEstimate::transfer_time(const Piece& piece, Bandwidth link) const {
  const Tensor& tensor = plan_.workload[piece.tensor];
  const Region region = tensor.view.region(piece.box, tensor.tiling);
  const Cycles streaming =
      std::max(hardware_.dma.row_cost * static_cast<double>(region.runs()),
               region.bytes() / std::min(link, hardware_.scratchpad.bandwidth));
  return std::max(dram_.busy_for(region) * busy_cores_, hardware_.dma.descriptor_cost + streaming);
}

Cycles PipelineEstimate::load_time(const Step& step) const {
  Cycles time;
  for (const Piece& slice : step.slices) {
    if (slice.is_new) time += transfer_time(slice, hardware_.dma.bandwidth);
  }
  for (const Piece& piece : step.resident) {
    if (!piece.is_new || hardware_.cores == 1) continue;
    const Bytes bytes = plan_.workload[piece.tensor].bytes(piece.box.elements());
    const double remote = 1 - 1.0 / hardware_.cores;
    time += bytes / hardware_.interconnect.bandwidth * (remote * busy_cores_);
  }
  return time;
}

void PipelineEstimate::add(int core, const Step& step, std::int64_t times) {
  if (std::exchange(core_, core) != core) steady_ = unhidden_ = {};
  const Busy busy = compute_time(step);
  const Cycles compute = busy.all + hardware_.compute.drain;
  const Cycles load = load_time(step);
  Cycles store;
  for (const Piece& output : step.outputs) {
    if (step.is_last()) store += transfer_time(output, hardware_.dma.store_bandwidth);
  }
  const Cycles latency = step.loads > 0 ? dram_.latency() : Cycles(0);

  Cycles period = std::max(compute, latency + load + store);
  if (!hardware_.sequencer.lockstep) {
    // A step holds its buffer from the request to the end of its compute.
    const Bytes spare = hardware_.scratchpad.capacity - working_set(plan_, step, hardware_).bytes;
    const double buffers = std::min<double>(
        hardware_.sequencer.buffers, 1 + std::floor(spare / (step.new_slice_space + Bytes(1))));
    const bool store_overlaps = spare >= step.output_space.bytes;
    period = std::max({busy.longest_unit, load + store,
                       (latency + load + compute) * (1 / std::max(buffers, 1.0)),
                       store_overlaps ? Cycles(0) : compute + store});
    unhidden_ = std::max(unhidden_, latency + load + compute + store - period);
  }
  steady_ += period * (share_ * static_cast<double>(times));
  longest_ = std::max(longest_, steady_ + unhidden_);
}

}  // namespace tilesim

#include "sim/engine/command_maker.h"

#include "sim/lowering/demand.h"

namespace tilesim {
namespace {

Descriptor descriptor_of(const Tensor& tensor, TensorId id, const View& view, const Box& box) {
  Descriptor descriptor{.region = view.region(box, tensor.tiling),
                        .useful = tensor.bytes(box.elements()),
                        .label = {static_cast<std::int32_t>(id), box}};
  descriptor.carried = view.pack == 1 ? descriptor.useful : descriptor.region.bytes();
  return descriptor;
}

}  // namespace

CommandMaker::CommandMaker(const Workload& workload, const Hardware& hardware,
                           const RetainedOwners& owners)
    : workload_(workload), hardware_(hardware), owners_(owners) {
  for (const Op& op : workload.ops) kernels_.push_back(kernel_of(workload, op, hardware));
}

void CommandMaker::make(const SubgraphPlan& plan, const Step& step, int core,
                        StepCommand& command) const {
  command.opens_tile = step.is_first();
  command.closes_tile = step.is_last();
  command.slice_space = step.slice_space.bytes;
  command.new_slice_space = step.new_slice_space;
  command.output_space = step.output_space.bytes;
  command.accumulator_space = accumulator_space(step, hardware_).bytes;
  command.operand_bytes = step.slice_space.bytes;
  command.result_bytes = {};
  command.loads.clear();
  command.stages.clear();
  command.stores.clear();

  add_loads(plan, step, core, command);
  for (const Task& task : step.tasks) add_stages(plan, task, command);
  if (!step.is_last()) return;
  for (const Task& task : step.tasks) {
    const TensorId result = task.result.tensor;
    if (!task.is_strip && plan.retains(result))
      command.result_bytes += handled_bytes(task.result, plan.granularity);
  }
  for (const Piece& output : step.outputs) {
    command.result_bytes += handled_bytes(output, plan.granularity);
    add_stores(output, command);
  }
}

void CommandMaker::add_loads(const SubgraphPlan& plan, const Step& step, int core,
                             StepCommand& command) const {
  for (const Piece& slice : step.slices) {
    if (!slice.is_new) continue;
    const Tensor& tensor = workload_[slice.tensor];
    Descriptor& load =
        command.loads.emplace_back(descriptor_of(tensor, slice.tensor, tensor.view, slice.box));
    if (hardware_.full_edge_tiles)
      load.carried = std::max(load.carried, handled_bytes(slice, plan.granularity));
  }
  for (const Piece& piece : step.resident) {
    const Tensor& tensor = workload_[piece.tensor];
    command.operand_bytes += tensor.bytes(piece.box.elements());
    const Bytes remote = piece.is_new ? tensor.bytes(owners_.remote_part(piece, core)) : Bytes(0);
    if (remote == Bytes(0)) continue;
    command.loads.push_back({Region::of_bytes(0, remote),
                             0,
                             remote,
                             remote,
                             true,
                             {static_cast<std::int32_t>(piece.tensor), piece.box}});
  }
}

void CommandMaker::add_stages(const SubgraphPlan& plan, const Task& task,
                              StepCommand& command) const {
  const Op& op = *task.op;
  const OpId id = *workload_[op.output].producer;
  Stage stage{.unit = op.is_product() ? Unit::kMatrix : Unit::kVector,
              .reads_slices = std::ranges::any_of(
                  op.inputs, [&](TensorId input) { return !plan.fusion.produces(input); }),
              .label = {static_cast<std::int32_t>(id), task.result.box}};
  const Work useful = op.rule->work(task.result.box, task.k);
  stage.useful = op.is_product() ? useful.macs : useful.vector_ops;
  if (hardware_.compute.model == ComputeModel::kCost) {
    stage.stated = stated_cost(task, hardware_);
    command.stages.push_back(stage);
    return;
  }
  const bool pads = hardware_.full_edge_tiles && (op.is_product() || op.rule->is_pointwise());
  const Work work =
      pads ? op.rule->work(as_handled(task.result, plan.granularity), task.k) : useful;
  if (work.products > 0) {
    stage.product = work.product;
    stage.count = work.products;
    if (const std::optional<Kernel>& kernel = kernels_[index_of(id)]) {
      stage.instruction_tile = kernel->tile;
      if (kernel->transposed()) std::swap(stage.product.m, stage.product.n);
    }
    command.stages.push_back(stage);
  }
  if (work.vector_ops > 0) {
    stage.unit = Unit::kVector;
    stage.count = work.vector_ops;
    stage.useful = useful.vector_ops;
    command.stages.push_back(stage);
  }
}

void CommandMaker::add_stores(const Piece& output, StepCommand& command) const {
  const Tensor& tensor = workload_[output.tensor];
  for (const auto& [box, view] : tensor.view.exact_parts(output.box))
    command.stores.push_back(descriptor_of(tensor, output.tensor, view, box));
}

Box CommandMaker::as_handled(const Piece& piece, const Granularity& tile) const {
  Box box = piece.box;
  if (!hardware_.full_edge_tiles || workload_[piece.tensor].is_image) return box;
  // More would overflow the counts.
  constexpr std::int64_t kLargestPadded = 1 << 16;
  for (const auto& [axis, follows] :
       {std::pair(kRowAxis, piece.rows), std::pair(kColumnAxis, piece.columns)}) {
    const std::int64_t full = std::min(follows == Follows::kRows ? tile.h : tile.w, kLargestPadded);
    if (follows != Follows::kNeither)
      box[axis].size = std::max(box[axis].size, static_cast<std::int32_t>(full));
  }
  return box;
}

Bytes CommandMaker::handled_bytes(const Piece& piece, const Granularity& tile) const {
  return workload_[piece.tensor].bytes(as_handled(piece, tile).elements());
}

}  // namespace tilesim

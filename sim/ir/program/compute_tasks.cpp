// The part of TaskMaker that turns a step's ops into work for the matrix and vector units.

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/timing/task_timing.h"
#include "sim/base/limits.h"
#include "sim/ir/program/convolution_mapping.h"
#include "sim/ir/program/task_maker.h"

namespace tilesim {
namespace {

// Copied, as a blank transfer is, for speed.
const ComputeTask kBlankCompute;

void move_to_vector_unit(Work& work, const ProductMapping& mapping) {
  work.vector_ops += mapping.vector_ops(work.macs);
  work.products = work.macs = 0;
  work.vector_ops_first = false;
}

}  // namespace

Cycles stated_cost(double base_cost, std::int64_t reduction, const OpPart& part,
                   const Hardware& hardware) {
  const auto native_tiles = [&](std::int64_t size, Follows axis, std::int64_t native) {
    const bool exact = part.is_strip && axis == Follows::kNeither;
    return exact ? static_cast<double>(size) / static_cast<double>(native)
                 : static_cast<double>(ceil_div(size, native));
  };
  const Buffer& result = part.result;
  double cycles = base_cost * static_cast<double>(result.box.planes()) *
                  native_tiles(result.box.rows(), result.rows, hardware.native.height) *
                  native_tiles(result.box.columns(), result.columns, hardware.native.width);
  if (reduction > 0) {
    const std::int64_t depth =
        hardware.k_scaling == KScaling::kOp ? reduction : hardware.native.width;
    cycles = cycles * part.k.size / static_cast<double>(depth);
  }
  return Cycles(cycles);
}

void TaskMaker::add_computes(StepTasks& step, int index) {
  const OpPart& part = step.parts[index];
  const KernelOp& op = kernel_->graph.ops[part.op];
  if (op.is_view()) return;
  Work useful = op.rule->work(part.result.box, part.k);
  if (hardware_->compute.model == ComputeModel::kCost) {
    ComputeTask& task =
        add_compute(step, index, op.multiplies ? Unit::kMatrix : Unit::kVector, false);
    task.useful = op.multiplies ? useful.macs : useful.vector_ops;
    task.dtype = op.mapping.dtype;
    task.stated = stated_cost(op.base_cost, op.reduction, part, *hardware_);
    return;
  }
  Work work = useful;
  if (pads_ && (op.multiplies || op.rule->is_pointwise())) {
    if (const Box padded = as_handled(part.result); padded != part.result.box)
      work = op.rule->work(padded, part.k);
    // Rows of padding belong to no other group.
    if (work.products > useful.products) {
      work.product.m = as_handled(part.result).rows();
      work.products = work.right_operands = useful.products;
    }
  }
  if (!op.mapping.sparsity.is_dense()) {
    work.product.k = op.mapping.sparsity.kept_of(work.product.k);
    useful.macs = op.mapping.matrix_macs(useful.macs);
  }
  const std::int64_t macs = useful.macs;
  if (op.mapping.unit == Unit::kVector) {
    move_to_vector_unit(work, op.mapping);
    move_to_vector_unit(useful, op.mapping);
  } else if (work.taps > 0) {
    work = mapped_convolution(work, part.result.box, op, *hardware_, kernel_->rules);
  }
  const std::int64_t widened = work.products > 0 ? elements_to_widen(part) : 0;
  if (work.vector_ops_first) {
    work.vector_ops += widened;
    useful.vector_ops += widened;
  } else if (work.products > 0) {
    if (widened > 0) {
      ComputeTask& task = add_compute(step, index, Unit::kVector, false);
      task.useful = task.vector_ops.all = widened;
      task.may_overtake = true;
    }
    add_product(step, index, work, useful.macs, widened > 0);
  }
  if (work.vector_ops > 0) {
    ComputeTask& task =
        add_compute(step, index, Unit::kVector, work.products > 0 && !work.vector_ops_first);
    task.vector_ops = work.vector();
    task.useful = useful.vector_ops + (work.products == 0 ? useful.macs : 0);
    task.may_overtake |= work.vector_ops_first;
    if (work.products == 0 && op.mapping.stored_dtype) {
      task.dtype = *op.mapping.stored_dtype;
      task.vector_macs = macs;
      task.ops_of_macs = std::max(op.mapping.vector_ops(macs), macs);
    }
  }
  if (work.vector_ops_first) add_product(step, index, work, useful.macs, true);
}

// By the vector work for a step's strips, which runs beside the products of its neighbours.
void TaskMaker::hold_up_products(StepTasks& step) const {
  Cycles beside;
  for (ComputeTask& task : step.computes) {
    if (task.unit == Unit::kMatrix) {
      task.held_up = std::exchange(beside, {}) * hardware_->compute.interference;
    } else {
      beside += peak_vector_cycles(hardware_->compute, task.vector_ops);
    }
  }
}

// Two tasks in a row on different units overlap as a pipeline of subtiles would: for all but one
// subtile of the shorter.
void TaskMaker::overlap_subtiles(StepTasks& step) const {
  const double share = 1 - 1 / static_cast<double>(kernel_->style.subtiles);
  const auto busy = [&](const ComputeTask& task) { return time_of(hardware_->compute, task).busy; };
  for (std::size_t next = 1; next < step.computes.size(); ++next) {
    ComputeTask& before = step.computes[next - 1];
    if (before.unit != step.computes[next].unit)
      before.lead = std::min(busy(before), busy(step.computes[next])) * share;
  }
}

// They are converted on their way to the matrix unit, so in each step anew, and take no more space.
// A running softmax makes its result in the product's dtype anyway.
std::int64_t TaskMaker::elements_to_widen(const OpPart& part) {
  const KernelOp& op = kernel_->graph.ops[part.op];
  if (!op.mapping.converts_operands) return 0;
  const auto widens = [&](int operand) {
    return operand < 2 && op.mapping.widens(kernel_->graph[op.inputs[operand]].dtype) &&
           (operand == 1 || !op.has_running_softmax());
  };
  if (!widens(0) && !widens(1)) return 0;
  needs_.clear();
  op.rule->needs(part.result.box, part.k, needs_);
  Elements sum;
  for (const Need& need : needs_) {
    if (widens(need.operand)) sum += need.box.elements();
  }
  return sum.count();
}

void TaskMaker::add_product(StepTasks& step, int index, const Work& work, std::int64_t useful,
                            bool follows_own_task) {
  const OpPart& part = step.parts[index];
  const KernelOp& op = kernel_->graph.ops[part.op];
  ComputeTask& task = add_compute(step, index, Unit::kMatrix, follows_own_task);
  task.dtype = op.mapping.dtype;
  const auto bits_of_term = [&](int operand) {
    return static_cast<float>(kernel_->graph[op.inputs[operand]].bits_in_core() /
                              op.mapping.sparsity.density());
  };
  task.left_bits = bits_of_term(0);
  task.right_bits = bits_of_term(1);
  task.starts_sums = part.is_strip || step.opens_tile();
  task.product = work.product;
  task.products = work.products;
  task.useful = useful;
  task.result_bytes =
      bytes_of(part.result.box.elements(), kernel_->graph[op.output].dtype.accumulator_bits);
  if (kernel_->rules == ExecutionRules::kVersion2 && work.right_operands > 0) {
    task.product.m *= ceil_div(work.products, work.right_operands);
    task.products = work.right_operands;
  }
  if (!op.instruction) return;
  task.instruction_tile = op.instruction->tile;
  if (op.instruction->transposed()) std::swap(task.product.m, task.product.n);
}

// Where steps overlap, a task waits for just what it reads. Otherwise a step's tasks are a chain;
// and in lockstep, as the roofline assumes, none waits for another.
ComputeTask& TaskMaker::add_compute(StepTasks& step, int index, Unit unit, bool follows_own_task) {
  const OpPart& part = step.parts[index];
  const KernelOp& op = kernel_->graph.ops[part.op];
  const auto first_dependency = static_cast<std::int32_t>(step.dependencies.size());
  if (kernel_->overlaps_steps) {
    wait_for_producers(op, step);
    if (follows_own_task) step.dependencies.push_back(1);
    last_task_of_op_[part.op] = tasks_made_;
  } else if (!step.computes.empty() && !hardware_->sequencer.lockstep) {
    step.dependencies.push_back(1);
  }
  ++tasks_made_;
  ComputeTask& task = step.computes.emplace_back(kBlankCompute);
  task.unit = unit;
  task.reads_slices = op.reads_slices;
  task.may_overtake = part.is_strip;
  task.takes_turns = kernel_->style.take_turns;
  task.id = static_cast<std::int32_t>(op.id);
  task.part = index;
  task.first_dependency = first_dependency;
  task.dependency_count = static_cast<std::int32_t>(step.dependencies.size()) - first_dependency;
  return task;
}

void TaskMaker::count_as_made(const StepTasks& step) {
  for (const ComputeTask& task : step.computes) {
    if (kernel_->overlaps_steps) last_task_of_op_[step.parts[task.part].op] = tasks_made_;
    ++tasks_made_;
  }
}

void TaskMaker::wait_for_producers(const KernelOp& op, StepTasks& step) const {
  const KernelGraph& graph = kernel_->graph;
  for (const int input : op.inputs) {
    if (!graph.computes(input)) continue;
    const int producer = graph.tensors[input].producer;
    if (graph.ops[producer].is_view()) {
      wait_for_producers(graph.ops[producer], step);
    } else if (last_task_of_op_[producer] >= 0) {
      step.dependencies.push_back(tasks_made_ - last_task_of_op_[producer]);
    }
  }
}

}  // namespace tilesim

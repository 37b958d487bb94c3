#include "models/compute/compute_unit.h"

#include "models/common/matrix_timing.h"

namespace tilesim {

ComputeUnit::ComputeUnit(const sc_core::sc_module_name& name, const Timebase& time,
                         const ComputeParameters& parameters, int core, Probe& probe)
    : sc_module(name),
      scratchpad("scratchpad", time),
      time_(time),
      parameters_(parameters),
      core_(core),
      probe_(probe) {
  jobs.register_nb_transport_fw(this, &ComputeUnit::accept);
}

tlm::tlm_sync_enum ComputeUnit::accept(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& delay) {
  ComputeJob& job = *Message<ComputeJob>::body_of(payload);
  if (job.writes_out) {
    write_out(job, time_.now());
  } else {
    if (job.command->evaluate) job.command->evaluate(*this);
    run_stages(job, time_.now());
  }
  delay = time_.until(job.done);
  return tlm::TLM_COMPLETED;
}

// The step's operands and results cross the port while its first stage runs. If the port is the
// slower, the stage ends with it.
void ComputeUnit::run_stages(ComputeJob& job, Cycles now) {
  const StepCommand& command = *job.command;
  job.done = now;
  slices_free_ = std::max(slices_free_, now);
  for (const Stage& stage : command.stages) {
    const Cycles duration = duration_of(stage);
    const Cycles asked = std::max(job.lockstep ? now : job.done, free_time_of(stage.unit));
    Cycles start = asked;
    if (&stage == &command.stages.front()) {
      const Cycles streamed = port_done(command.operand_bytes + command.result_bytes, asked);
      if (streamed > asked + duration) start = streamed - duration;
    }
    const Cycles end = start + duration;
    const Cycles drained = end + (stage.unit == Unit::kMatrix ? parameters_.drain : Cycles(0));
    free_time_of(stage.unit) = end;
    job.done = std::max(job.done, drained);
    if (stage.reads_slices) slices_free_ = std::max(slices_free_, drained);
    probe_.usage[stage.unit] += duration;
    if (probe_.sink != nullptr) report(job, stage, asked, start, end);
    probe_.delay(Loss::kDrain, core_, end, drained);
  }
  job.slices_free = slices_free_;
}

// No product runs meanwhile, since the accumulators are in use.
void ComputeUnit::write_out(ComputeJob& job, Cycles now) {
  const Cycles duration = job.command->result_bytes / parameters_.write_out;
  const Cycles start = std::max(now, job.done);
  job.done = start + duration;
  if (duration == Cycles(0)) return;
  matrix_free_ = std::max(matrix_free_, job.done);
  if (probe_.sink == nullptr) return;
  probe_.sink->on_busy(
      BusyRecord{Unit::kMatrix, core_, -1, start, job.done}.lose(Loss::kWriteOut, duration));
  probe_.sink->on_compute({core_,
                           job.command->number,
                           Unit::kMatrix,
                           true,
                           {},
                           0,
                           job.readiness,
                           start,
                           start,
                           job.done});
}

Cycles ComputeUnit::duration_of(const Stage& stage) const {
  if (parameters_.model == ComputeModel::kCost) return stage.stated;
  if (stage.unit == Unit::kVector)
    return Cycles(static_cast<double>(ceil_div(stage.count, parameters_.lanes)));
  return product_cycles(parameters_, stage.instruction_tile, stage.product, stage.count);
}

Cycles ComputeUnit::port_done(Bytes bytes, Cycles asked) {
  const Region operands = Region::of_bytes(0, bytes);
  const Service service =
      scratchpad.send({.region = &operands, .core = core_, .useful = bytes}, asked);
  return service.end > service.start ? service.end : asked;
}

Cycles& ComputeUnit::free_time_of(Unit unit) {
  return unit == Unit::kMatrix || parameters_.model == ComputeModel::kCost ? matrix_free_
                                                                           : vector_free_;
}

void ComputeUnit::report(const ComputeJob& job, const Stage& stage, Cycles asked, Cycles start,
                         Cycles end) const {
  const bool is_matrix = stage.unit == Unit::kMatrix;
  const bool is_stated = parameters_.model == ComputeModel::kCost;
  BusyRecord busy{is_stated ? Unit::kMatrix : stage.unit, core_, stage.label.id, asked, end};
  busy.lose(Loss::kScratchpadPort, start - asked);
  if (!is_stated) {
    const double peak =
        is_matrix ? parameters_.macs_per_cycle : static_cast<double>(parameters_.lanes);
    const bool has_array = is_matrix && parameters_.model == ComputeModel::kSystolic;
    const Cycles streaming =
        has_array ? systolic_streaming_cycles(parameters_.systolic, stage.product, stage.count)
                  : end - start;
    busy.lose(Loss::kArrayFill, end - start - streaming)
        .lose(Loss::kPadding, streaming - Cycles(static_cast<double>(stage.useful) / peak));
  }
  probe_.sink->on_busy(busy);
  probe_.sink->on_compute({core_, job.command->number, stage.unit, false, stage.label,
                           is_matrix ? stage.useful : 0, job.readiness, asked, start, end});
}

std::vector<double> ComputeUnit::read(const Region& region) {
  std::vector<double> values(region.elements().count());
  scratchpad.move_values(region, Direction::kRead, values);
  return values;
}

void ComputeUnit::write(const Region& region, const std::vector<double>& values) {
  scratchpad.move_values(region, Direction::kWrite,
                         {const_cast<double*>(values.data()), values.size()});
}

}  // namespace tilesim

#include "sim/engine/schedule_program.h"

namespace tilesim {

ScheduleProgram::ScheduleProgram(const Workload& workload, const Schedule& schedule,
                                 const Hardware& hardware, Options options)
    : workload_(workload),
      schedule_(schedule),
      hardware_(hardware),
      options_(std::move(options)),
      owners_(hardware.cores),
      maker_(workload, hardware, owners_) {
  for (; next_subgraph_ < options_.only.value_or(0); ++next_subgraph_) {
    if (const Subgraph& skipped = schedule.subgraphs[next_subgraph_]; !skipped.retained.empty())
      owners_.note_retained(SubgraphPlan(workload, skipped, schedule.resident_in(next_subgraph_)));
  }
}

bool ScheduleProgram::next_subgraph() {
  shares_.clear();
  if (plan_) owners_.note_retained(*plan_);
  if (next_subgraph_ == (options_.only ? *options_.only + 1 : schedule_.subgraphs.size()))
    return false;
  plan_.emplace(workload_, schedule_.subgraphs[next_subgraph_],
                schedule_.resident_in(next_subgraph_));
  for (int core = 0; core < plan_->busy_cores(hardware_.cores); ++core)
    shares_.emplace_back(*plan_, core, hardware_.cores);
  if (options_.observer != nullptr) options_.observer->begin_subgraph(next_subgraph_, *plan_);
  ++next_subgraph_;
  return true;
}

bool ScheduleProgram::next_step(int core, StepCommand& command) {
  constexpr std::int64_t kStepsPerReport = 64;
  command.dropped_buffers.clear();
  if (core >= std::ssize(shares_)) return false;
  Share& share = shares_[core];
  const Step* const step = share.steps.next();
  if (step == nullptr) {
    command.dropped_buffers = share.datapath.held_buffers();
    return false;
  }
  command.number = share.count++;
  maker_.make(*plan_, *step, core, command);
  if (options_.with_values) share.datapath.attach(*step, command);
  if (options_.observer != nullptr) options_.observer->on_lowered(core, command.number, *step);
  if (++steps_begun_ % kStepsPerReport == 0 && options_.progress) options_.progress(steps_begun_);
  return true;
}

}  // namespace tilesim

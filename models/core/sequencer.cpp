#include "models/core/sequencer.h"

#include <fmt/core.h>

namespace tilesim {

Sequencer::Sequencer(const sc_core::sc_module_name& name, Agenda& agenda,
                     const SequencerParameters& parameters, int core, int slot, Units units,
                     Probe& probe)
    : sc_module(name),
      time_(agenda.time()),
      method_(agenda, [this] { wake(); }),
      parameters_(parameters),
      core_(core),
      slot_(slot),
      scratchpad_(units.scratchpad),
      dma_(units.dma),
      compute_(units.compute),
      claimed_(units.claimed),
      running_(units.running),
      probe_(probe),
      alarms_(method_) {}

void Sequencer::start(KernelRun& kernel) {
  const KernelLaunch& launch = kernel.launch;
  kernel_ = &kernel;
  buffers_ = launch.buffers;
  shares_units_ = launch.resident_tiles > 1 || launch.shares_cores;
  running_.push_back(this);
  if (running_.size() == 1 && !scratchpad_.try_claim(launch.held_space)) return;
  room_ = launch.room / launch.resident_tiles;
  buffer_free_ = time_.now();
  if (next_ == nullptr) fetch(nullptr);  // or else its prefetch has not found room yet
  answered_.notify();
}

// Stores go before loads that become possible at the same instant, since they free space.
void Sequencer::wake() {
  now_ = time_.now();
  if (probe_.sink != nullptr) probe_.sink->on_time(now_);
  for (const Alarm& answer : answers_) handle(answer);
  answers_.clear();
  while (const std::optional<Alarm> alarm = alarms_.pop_due()) handle(*alarm);
  dispatch_ready();
  if (kernel_ == nullptr) return;
  if (admit_next()) {
    dispatch_ready();
    if (next_ != nullptr && next_->tasks.is_prefetch) admit_next();
    // One step at a time, so that no core's loads run far ahead of another's at the same instant.
    if (has_buffer_for_next()) answered_.notify_next_round();
  }
  report_progress();
}

void Sequencer::report_progress() {
  const bool has_next = next_ != nullptr && !next_->tasks.is_prefetch;
  // A prefetch that was left over is for this kernel.
  if (active_ == 0 && !has_next && has_fetched_own_) {
    std::erase(running_, this);
    if (running_.empty()) scratchpad_.release(kernel_->launch.held_space);
    has_fetched_own_ = false;
    std::exchange(kernel_, nullptr)->report(core_, slot_in_lane(), Wait::kDone);
  } else if (kernel_->launch.is_awaited && (active_ > 0 || has_next)) {
    std::int64_t oldest = has_next ? next_->tasks.turn : Wait::kDone;
    for (const std::unique_ptr<ActiveStep>& step : steps_) {
      if (step->open_events > 0 && !step->tasks.is_prefetch)
        oldest = std::min(oldest, step->tasks.turn);
    }
    kernel_->report(core_, slot_in_lane(), oldest);
  }
}

void Sequencer::on_dma(const DmaJob& job, Progress progress) {
  auto* const step = static_cast<ActiveStep*>(job.owner);
  Event event = progress == Progress::kArrived ? Event::kStored : Event::kStoreLeft;
  if (&job == &step->loads) event = Event::kLoaded;
  answers_.push_back({step, event});
  answered_.notify();
}

void Sequencer::handle(const Alarm& alarm) {
  ActiveStep* const step = alarm.step;
  switch (alarm.event) {
    case Event::kLoaded:
      --step->loads_under_way;
      if (step->tasks.is_prefetch) return retire_prefetch(*step);
      note_arrival(*step, step->loads);
      break;
    case Event::kUnitFree:
      unit_alarm_.reset();
      issue_computes();
      return;
    case Event::kSlicesFree:
      free_slices(*step);
      break;
    case Event::kTileDone:
      release(CoreBytes::in_scratchpad(step->tasks.accumulator_space.scratchpad()));
      report_tile(*step, TileRecord::Event::kAccumulatorsFreed);
      if (step->tasks.stores.empty()) {
        free_outputs(*step);
      } else if (!parameters_.lockstep) {
        send_to_dma(*step, step->stores, step->tasks.stores);
      }
      break;
    case Event::kStoreLeft:
      free_outputs(*step);
      return;
    case Event::kStored:
      break;
  }
  if (--step->open_events > 0) return;
  --active_;
  spare_steps_.push_back(step);
}

void Sequencer::note_arrival(ActiveStep& step, const DmaJob& loads) const {
  step.work.readiness.dma_done = loads.engine_done;
  step.work.readiness.memory_done = loads.memory_done;
  step.work.readiness.loaded = now_;
}

// The step that it loads for has waited behind it, and keeps its space.
void Sequencer::retire_prefetch(ActiveStep& step) {
  const auto reader = waiting_.erase(std::ranges::find(waiting_, &step));
  if (reader != waiting_.end()) note_arrival(**reader, step.loads);
  step.open_events = 0;
  spare_steps_.push_back(&step);
}

// Only the step after tells which of a step's slices can go.
void Sequencer::fetch(ActiveStep* before) {
  if (spare_steps_.empty())
    spare_steps_.push_back(steps_.emplace_back(std::make_unique<ActiveStep>()).get());
  ActiveStep& step = *spare_steps_.back();
  has_fetched_own_ = true;
  next_ = kernel_->program.next_step(core_, kernel_->launch.lane, slot_in_lane(), step.tasks)
              ? &step
              : nullptr;
  if (before != nullptr) {
    before->space_to_free = before->tasks.step_space;
    if (next_ != nullptr)
      before->space_to_free -= step.tasks.step_space - step.tasks.new_step_space;
    before->buffers_to_free.swap(step.tasks.dropped_buffers);
  }
  if (next_ == nullptr) return;
  spare_steps_.pop_back();
  step.has_output_space = step.work_is_queued = step.waited_for_space = step.waited_for_task =
      false;
}

bool Sequencer::has_buffer_for_next() const {
  return next_ != nullptr && !next_->tasks.is_prefetch &&
         (parameters_.lockstep || next_->tasks.starts_afresh ? active_ == 0
                                                             : buffers_in_use_ < buffers_);
}

bool Sequencer::admit_next() {
  if (next_ == nullptr || !(next_->tasks.is_prefetch || has_buffer_for_next())) return false;
  ActiveStep& step = *next_;
  const StepTasks& tasks = step.tasks;
  if (!tasks.waits.empty() && !kernel_->scoreboard.allows(tasks.waits)) {
    kernel_->scoreboard.watch(answered_);
    step.waited_for_task = true;
    return false;
  }
  if (!leaves_room_for_outputs(tasks.new_step_space.scratchpad()) ||
      !try_claim(tasks.new_step_space)) {
    step.waited_for_space = true;
    return false;
  }
  if (!tasks.is_prefetch) {
    ++active_;
    ++buffers_in_use_;
    step.open_events = tasks.closes_tile() ? 2 : 1;  // kSlicesFree, and kTileDone
  }
  step.admitted = now_;
  step.work.readiness = {.buffer_free = buffer_free_, .admitted = now_};
  // Then what held it up was other transfers.
  if (parameters_.lockstep || step.waited_for_task || tasks.starts_afresh)
    step.work.readiness = {.memory_done = now_};
  if (!tasks.loads.empty()) {
    ++step.loads_under_way;
    send_to_dma(step, step.loads, tasks.loads);
  }
  waiting_.push_back(&step);
  fetch(&step);
  return true;
}

bool Sequencer::try_claim(const CoreBytes& space) {
  if (!(space_held_ + space).fits_in(room_) || !scratchpad_.try_claim(space.scratchpad()))
    return false;
  space_held_ += space;
  probe_.usage.peak.raise_to(claimed_ += space);
  return true;
}

void Sequencer::release(const CoreBytes& space) {
  scratchpad_.release(space.scratchpad());
  space_held_ -= space;
  claimed_ -= space;
}

// Loads that run ahead must not take the space that an earlier step still needs for its output:
// neither could then go on.
bool Sequencer::leaves_room_for_outputs(Bytes space) const {
  Bytes ahead = space;
  for (auto step = waiting_.rbegin(); step != waiting_.rend(); ++step) {
    const StepTasks& tasks = (*step)->tasks;
    if (claims_output_space(tasks) && !(*step)->has_output_space &&
        tasks.space().scratchpad() + ahead > room_.scratchpad())
      return false;
    ahead += tasks.new_step_space.scratchpad();
  }
  return true;
}

void Sequencer::dispatch_ready() {
  while (dispatch_oldest()) {
  }
}

bool Sequencer::dispatch_oldest() {
  if (waiting_.empty()) return false;
  ActiveStep& step = *waiting_.front();
  const StepTasks& tasks = step.tasks;
  if (step.loads_under_way > 0 && tasks.computes_wait_for_loads) return false;
  const std::size_t write_out = tasks.computes.size() - (tasks.closes_tile() ? 1 : 0);
  if (!step.work_is_queued) {
    if (!parameters_.external_accumulators && !claim_output_space(step)) return false;
    send_to_compute(step, step.work, 0, write_out);
    step.work_is_queued = true;
  }
  if (!claim_output_space(step)) return false;
  if (tasks.closes_tile()) {
    step.write_out.readiness = step.work.readiness;
    send_to_compute(step, step.write_out, write_out, write_out + 1);
    if (parameters_.lockstep && !tasks.stores.empty()) send_to_dma(step, step.stores, tasks.stores);
  }
  waiting_.erase(waiting_.begin());
  // The next step has queued behind this one, for as long as this one lacked space.
  if (!waiting_.empty())
    waiting_.front()->work.readiness.output_space = step.work.readiness.output_space;
  return true;
}

bool Sequencer::claims_output_space(const StepTasks& tasks) const {
  return !tasks.is_prefetch &&
         (parameters_.external_accumulators ? tasks.closes_tile() : tasks.opens_tile());
}

bool Sequencer::claim_output_space(ActiveStep& step) {
  if (step.has_output_space || !claims_output_space(step.tasks)) return true;
  if (output_buffers_in_use_ == parameters_.output_buffers) return false;
  if (!try_claim(CoreBytes::in_scratchpad(step.tasks.output_space +
                                          step.tasks.accumulator_space.scratchpad()))) {
    step.waited_for_space = true;
    return false;
  }
  ++output_buffers_in_use_;
  report_tile(step, TileRecord::Event::kClaimed);
  step.work.readiness.output_space = now_;
  return step.has_output_space = true;
}

void Sequencer::send_to_dma(ActiveStep& step, DmaJob& job, const std::vector<TransferTask>& tasks) {
  job.tasks = &tasks;
  job.step = step.tasks.number;
  job.moves_values = static_cast<bool>(step.tasks.evaluate);
  job.at_once = parameters_.lockstep;
  job.slot = slot_;
  job.client = this;
  job.owner = &step;
  ++step.open_events;
  dma_.enqueue(job, now_);
}

void Sequencer::send_to_compute(ActiveStep& step, ComputeJob& job, std::size_t begin,
                                std::size_t end) {
  job.step = &step.tasks;
  job.begin = begin;
  job.end = end;
  job.shares_units = shares_units_;
  job.owner = &step;
  if (step.tasks.evaluate && &job == &step.work) compute_.evaluate(step.tasks);
  compute_.enqueue(job, now_);
  undecided_.push_back(&job);
  issue_computes();
}

void Sequencer::issue_computes() {
  const std::optional<Cycles> again = compute_.issue(now_);
  if (again && (!unit_alarm_ || *again < *unit_alarm_)) {
    unit_alarm_ = again;
    alarms_.push(*again, {nullptr, Event::kUnitFree});
  }
  if (!shares_units_) return note_decided_computes();
  for (Sequencer* const sequencer : running_) sequencer->note_decided_computes();
}

// Steps give up their slices in order. In lockstep, a step lasts as long as any of its tasks.
void Sequencer::note_decided_computes() {
  auto job = undecided_.begin();
  for (; job != undecided_.end() && (*job)->unstarted == 0; ++job) {
    auto* const step = static_cast<ActiveStep*>((*job)->owner);
    if (*job == &step->write_out) {
      alarms_.push((*job)->done, {step, Event::kTileDone});
      continue;
    }
    slices_free_ =
        std::max(slices_free_, parameters_.lockstep ? (*job)->done : (*job)->slices_read);
    alarms_.push(slices_free_, {step, Event::kSlicesFree});
  }
  undecided_.erase(undecided_.begin(), job);
}

void Sequencer::free_slices(ActiveStep& step) {
  release(step.space_to_free);
  for (const Address buffer : step.buffers_to_free) scratchpad_.discard(buffer);
  if (buffers_in_use_-- == buffers_) buffer_free_ = now_;
  if (probe_.sink == nullptr) return;
  probe_.sink->on_step(
      {core_, step.tasks.number, step.admitted, now_, step.waited_for_space, slot_});
}

void Sequencer::free_outputs(const ActiveStep& step) {
  release(CoreBytes::in_scratchpad(step.tasks.output_space));
  if (step.tasks.evaluate) {
    for (const TransferTask& store : step.tasks.stores) scratchpad_.discard(store.address);
  }
  --output_buffers_in_use_;
  report_tile(step, TileRecord::Event::kOutputsFreed);
}

void Sequencer::report_tile(const ActiveStep& step, TileRecord::Event event) const {
  if (probe_.sink != nullptr) probe_.sink->on_tile({core_, step.tasks.number, event, now_, slot_});
}

std::string Sequencer::what_it_waits_for() const {
  const auto for_space = [&](Bytes space, const std::string& purpose) {
    return fmt::format(
        "{} waits for {} bytes of {} for {}; {} of {} bytes are free, and nothing will free more",
        name(), space.count(), scratchpad_.name(), purpose, scratchpad_.free_space().count(),
        scratchpad_.capacity().count());
  };
  if (!waiting_.empty()) {
    const StepTasks& tasks = waiting_.front()->tasks;
    if (waiting_.front()->loads_under_way > 0)
      return fmt::format("{} waits for the DMA to load step {}", name(), tasks.number);
    return for_space(tasks.output_space + tasks.accumulator_space.scratchpad(),
                     fmt::format("the output of step {}", tasks.number));
  }
  if (next_ != nullptr && !kernel_->scoreboard.allows(next_->tasks.waits))
    return fmt::format("{} waits for the operands of step {}", name(), next_->tasks.number);
  if (next_ != nullptr)
    return for_space(next_->tasks.new_step_space.scratchpad(),
                     fmt::format("the slices of step {}", next_->tasks.number));
  return active_ > 0 ? fmt::format("{} waits for the DMA to store a tile", name())
                     : for_space(kernel_->launch.held_space, "retained tensors");
}

}  // namespace tilesim

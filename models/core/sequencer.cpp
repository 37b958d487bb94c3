#include "models/core/sequencer.h"

#include <fmt/core.h>

namespace tilesim {

Sequencer::Sequencer(const sc_core::sc_module_name& name, const Timebase& time,
                     const SequencerParameters& parameters, int core, Scratchpad& scratchpad,
                     Probe& probe)
    : sc_module(name),
      time_(time),
      parameters_(parameters),
      core_(core),
      scratchpad_(scratchpad),
      probe_(probe),
      alarms_(time) {
  dma.register_nb_transport_bw(this, &Sequencer::on_dma);
  SC_METHOD(wake);
  sensitive << alarms_.event() << answered_;
  dont_initialize();
}

void Sequencer::start(Program& program, sc_core::sc_event& drained) {
  program_ = &program;
  drained_ = &drained;
  held_space_ = program.held_space();
  if (!scratchpad_.try_claim(held_space_)) return;
  buffer_free_ = time_.now();
  fetch(nullptr);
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
  if (admit_next()) {
    dispatch_ready();
    // One step at a time, so that no core's loads run far ahead of another's at the same instant.
    if (has_buffer_for_next()) answered_.notify(sc_core::SC_ZERO_TIME);
  }
  if (program_ == nullptr || next_ != nullptr || in_flight_ > 0) return;
  scratchpad_.release(held_space_);
  program_ = nullptr;
  drained_->notify(sc_core::SC_ZERO_TIME);
}

tlm::tlm_sync_enum Sequencer::on_dma(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& /*delay*/) {
  const DmaJob& job = *Message<DmaJob>::body_of(payload);
  const Event stored = phase == tlm::END_REQ ? Event::kStoreLeft : Event::kStored;
  answers_.push_back({static_cast<Flight*>(job.owner),
                      job.direction == Direction::kRead ? Event::kLoaded : stored});
  answered_.notify();
  return phase == tlm::END_REQ ? tlm::TLM_ACCEPTED : tlm::TLM_COMPLETED;
}

void Sequencer::handle(const Alarm& alarm) {
  Flight& flight = *alarm.flight;
  switch (alarm.event) {
    case Event::kLoaded:
      flight.is_loading = false;
      flight.work->readiness.dma_done = flight.loads->engine_done;
      flight.work->readiness.memory_done = flight.loads->memory_done;
      flight.work->readiness.loaded = now_;
      break;
    case Event::kSlicesFree:
      free_slices(flight);
      break;
    case Event::kTileDone:
      scratchpad_.release(flight.command.accumulator_space);
      report_tile(flight, TileRecord::Event::kAccumulatorsFreed);
      if (flight.command.stores.empty()) {
        free_outputs(flight);
      } else if (!parameters_.lockstep) {
        send_to_dma(flight, Direction::kWrite);
      }
      break;
    case Event::kStoreLeft:
      free_outputs(flight);
      return;
    case Event::kStored:
      break;
  }
  if (--flight.open_parts > 0) return;
  --in_flight_;
  spare_flights_.push_back(&flight);
}

// Only the step after tells which of a step's slices can go.
void Sequencer::fetch(Flight* before) {
  if (spare_flights_.empty())
    spare_flights_.push_back(flights_.emplace_back(std::make_unique<Flight>()).get());
  Flight& flight = *spare_flights_.back();
  next_ = program_->next_step(core_, flight.command) ? &flight : nullptr;
  if (before != nullptr) {
    const Bytes kept =
        next_ == nullptr ? Bytes(0) : flight.command.slice_space - flight.command.new_slice_space;
    before->space_to_free = before->command.slice_space - kept;
    before->buffers_to_free.swap(flight.command.dropped_buffers);
  }
  if (next_ == nullptr) return;
  spare_flights_.pop_back();
  flight.is_loading = flight.has_output_space = flight.has_run = flight.waited_for_space = false;
}

bool Sequencer::has_buffer_for_next() const {
  return next_ != nullptr &&
         (parameters_.lockstep ? in_flight_ == 0 : buffers_in_use_ < parameters_.buffers);
}

bool Sequencer::admit_next() {
  if (!has_buffer_for_next()) return false;
  Flight& flight = *next_;
  const Bytes space = flight.command.new_slice_space;
  if (!leaves_room_for_outputs(space) || !scratchpad_.try_claim(space)) {
    flight.waited_for_space = true;
    return false;
  }
  ++in_flight_;
  ++buffers_in_use_;
  flight.admitted = now_;
  flight.open_parts = flight.command.closes_tile ? 2 : 1;  // kSlicesFree, and kTileDone
  flight.work->readiness = {.buffer_free = buffer_free_, .admitted = now_};
  // In lockstep, what held it up was the step before's transfers.
  if (parameters_.lockstep) flight.work->readiness = {.memory_done = now_};
  if (!flight.command.loads.empty()) send_to_dma(flight, Direction::kRead);
  waiting_.push_back(&flight);
  fetch(&flight);
  return true;
}

// Loads that run ahead must not take the space that an earlier step still needs for its output:
// neither could then go on.
bool Sequencer::leaves_room_for_outputs(Bytes space) const {
  Bytes ahead = space;
  for (auto flight = waiting_.rbegin(); flight != waiting_.rend(); ++flight) {
    const StepCommand& command = (*flight)->command;
    const Bytes needed =
        held_space_ + command.slice_space + command.output_space + command.accumulator_space;
    if (claims_output_space(command) && !(*flight)->has_output_space &&
        needed + ahead > scratchpad_.capacity())
      return false;
    ahead += command.new_slice_space;
  }
  return true;
}

void Sequencer::dispatch_ready() {
  while (dispatch_oldest()) {
  }
}

bool Sequencer::dispatch_oldest() {
  if (waiting_.empty()) return false;
  Flight& flight = *waiting_.front();
  if (flight.is_loading && !parameters_.lockstep) return false;
  if (!flight.has_run) {
    if (!parameters_.external_accumulators && !claim_output_space(flight)) return false;
    send_to_compute(flight, false);
    alarms_.push(flight.work->slices_free, {&flight, Event::kSlicesFree});
    flight.has_run = true;
  }
  if (!claim_output_space(flight)) return false;
  if (flight.command.closes_tile) {
    send_to_compute(flight, true);
    alarms_.push(flight.work->done, {&flight, Event::kTileDone});
    if (parameters_.lockstep && !flight.command.stores.empty())
      send_to_dma(flight, Direction::kWrite);
  }
  waiting_.pop_front();
  return true;
}

bool Sequencer::claims_output_space(const StepCommand& command) const {
  return parameters_.external_accumulators ? command.closes_tile : command.opens_tile;
}

bool Sequencer::claim_output_space(Flight& flight) {
  if (flight.has_output_space || !claims_output_space(flight.command)) return true;
  if (output_buffers_in_use_ == parameters_.output_buffers) return false;
  if (!scratchpad_.try_claim(flight.command.output_space + flight.command.accumulator_space)) {
    flight.waited_for_space = true;
    return false;
  }
  ++output_buffers_in_use_;
  report_tile(flight, TileRecord::Event::kClaimed);
  flight.work->readiness.output_space = now_;
  return flight.has_output_space = true;
}

void Sequencer::send_to_dma(Flight& flight, Direction direction) {
  const bool loads = direction == Direction::kRead;
  Message<DmaJob>& job = loads ? flight.loads : flight.stores;
  *job = {loads ? &flight.command.loads : &flight.command.stores,
          direction,
          flight.command.number,
          static_cast<bool>(flight.command.evaluate),
          parameters_.lockstep,
          &flight};
  ++flight.open_parts;
  if (loads) flight.is_loading = true;
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  dma->nb_transport_fw(job.payload(), phase, delay);
}

void Sequencer::send_to_compute(Flight& flight, bool writes_out) {
  flight.work->command = &flight.command;
  flight.work->writes_out = writes_out;
  flight.work->lockstep = parameters_.lockstep;
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  compute->nb_transport_fw(flight.work.payload(), phase, delay);
}

void Sequencer::free_slices(Flight& flight) {
  scratchpad_.release(flight.space_to_free);
  for (const Address buffer : flight.buffers_to_free) scratchpad_.discard(buffer);
  if (buffers_in_use_-- == parameters_.buffers) buffer_free_ = now_;
  if (probe_.sink == nullptr) return;
  probe_.sink->on_step(
      {core_, flight.command.number, flight.admitted, now_, flight.waited_for_space});
}

void Sequencer::free_outputs(const Flight& flight) {
  scratchpad_.release(flight.command.output_space);
  if (flight.command.evaluate) {
    for (const Descriptor& store : flight.command.stores) scratchpad_.discard(store.buffer);
  }
  --output_buffers_in_use_;
  report_tile(flight, TileRecord::Event::kOutputsFreed);
}

void Sequencer::report_tile(const Flight& flight, TileRecord::Event event) const {
  if (probe_.sink != nullptr) probe_.sink->on_tile({core_, flight.command.number, event, now_});
}

std::string Sequencer::what_it_waits_for() const {
  const auto for_space = [&](Bytes space, const std::string& purpose) {
    return fmt::format(
        "{} waits for {} bytes of {} for {}; {} of {} bytes are free, and nothing will free more",
        name(), space.count(), scratchpad_.name(), purpose, scratchpad_.free_space().count(),
        scratchpad_.capacity().count());
  };
  if (!waiting_.empty()) {
    const StepCommand& command = waiting_.front()->command;
    if (waiting_.front()->is_loading)
      return fmt::format("{} waits for the DMA to load step {}", name(), command.number);
    return for_space(command.output_space + command.accumulator_space,
                     fmt::format("the output of step {}", command.number));
  }
  if (next_ != nullptr)
    return for_space(next_->command.new_slice_space,
                     fmt::format("the slices of step {}", next_->command.number));
  return in_flight_ > 0 ? fmt::format("{} waits for the DMA to store a tile", name())
                        : for_space(held_space_, "retained tensors");
}

}  // namespace tilesim

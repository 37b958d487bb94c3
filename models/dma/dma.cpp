#include "models/dma/dma.h"

namespace tilesim {
namespace {

Region packed_copy(const TransferTask& task, const Region& region) {
  return {
      .base = task.address, .run = region.elements().count(), .element_bits = region.element_bits};
}

}  // namespace

Dma::Dma(const sc_core::sc_module_name& name, Agenda& agenda, const DmaParameters& parameters,
         Bandwidth port, std::size_t managed_memories, int core, Probe& probe)
    : sc_module(name),
      memories(agenda.time(), managed_memories),
      interconnect("interconnect", agenda.time()),
      chips("chips", agenda.time()),
      scratchpad("scratchpad", agenda.time()),
      time_(agenda.time()),
      method_(agenda, [this] { wake(); }),
      parameters_(parameters),
      port_takes_time_(port < kUnlimited),
      core_(core),
      probe_(probe),
      alarms_(method_) {}

void Dma::enqueue(DmaJob& job, Cycles now) {
  job.engine_done = job.memory_done = job.done = {};
  job.next_task = 0;
  if (job.at_once && job.moves_values) {
    for (const TransferTask& task : *job.tasks)
      move_values(task, Direction::kRead, job.values_under_way.emplace_back());
    deliver_values(job);
  }
  queue_.push_back(&job);
  if (!waits_for_engine_) issue_queue(now);
}

void Dma::wake() {
  while (const std::optional<Alarm> alarm = alarms_.pop_due()) {
    switch (alarm->event) {
      case Event::kEngineFree:
        waits_for_engine_ = false;
        issue_queue(time_.now());
        break;
      case Event::kMulticastBegins:
        begin_multicast(*alarm->job);
        break;
      case Event::kLeftScratchpad:
        alarm->job->client->on_dma(*alarm->job, DmaClient::Progress::kLeftScratchpad);
        break;
      case Event::kArrived:
        if (alarm->job->moves_values) deliver_values(*alarm->job);
        alarm->job->client->on_dma(*alarm->job, DmaClient::Progress::kArrived);
        break;
    }
  }
}

// A descriptor is issued only when its time has come, so that shared memories see the requests of
// all cores in order.
void Dma::issue_queue(Cycles now) {
  std::uint64_t waiting_slots = 0;
  for (std::size_t place = 0; place < queue_.size();) {
    DmaJob& job = *queue_[place];
    const std::uint64_t slot = std::uint64_t{1} << job.slot;
    if (job.waits_for_cores) waiting_slots |= slot;
    if ((waiting_slots & slot) != 0 && job.tasks->front().direction == Direction::kRead) {
      ++place;
      continue;
    }
    if (!job.at_once && engine_free_ > now && time_.tick(engine_free_) > time_.current_tick()) {
      waits_for_engine_ = true;
      return alarms_.push(engine_free_, {nullptr, Event::kEngineFree});
    }
    const TransferTask& task = (*job.tasks)[job.next_task];
    if (task.receivers > 1) {
      join_multicast(job, now);
      continue;
    }
    transfer(job, task.region(), std::max(now, engine_free_), nullptr);
    if (finish_task(job)) queue_.erase(queue_.begin() + static_cast<std::ptrdiff_t>(place));
  }
}

// Returns whether it was the job's last.
bool Dma::finish_task(DmaJob& job) {
  const TransferTask& task = (*job.tasks)[job.next_task];
  if (job.moves_values && !job.at_once)
    move_values(task, Direction::kRead, job.values_under_way.emplace_back());
  if (++job.next_task < job.tasks->size()) return false;
  if (task.direction == Direction::kWrite)
    alarms_.push(std::max(job.engine_done, job.memory_done), {&job, Event::kLeftScratchpad});
  alarms_.push(job.done, {&job, Event::kArrived});
  return true;
}

// The last receiver to come books all their engines, from when all of those are free.
void Dma::join_multicast(DmaJob& job, Cycles now) {
  const TransferTask& task = (*job.tasks)[job.next_task];
  job.waits_for_cores = true;
  Multicast& multicast = (*multicasts)[task.multicast];
  multicast.receivers.resize(task.receivers);
  multicast.receivers[task.receiver] = {this, &job};
  if (++multicast.arrived < task.receivers) return;
  multicast.start = now;
  for (const auto& [dma, waiting] : multicast.receivers)
    multicast.start = std::max(multicast.start, dma->engine_free_);
  for (const auto& [dma, waiting] : multicast.receivers) {
    const TransferTask& own = (*waiting->tasks)[waiting->next_task];
    dma->engine_free_ = multicast.start + parameters_.descriptor_cost +
                        streaming_cycles(parameters_, own, own.region());
  }
  alarms_.push(multicast.start, {&job, Event::kMulticastBegins});
}

void Dma::begin_multicast(const DmaJob& job) {
  const Multicast multicast =
      std::move(multicasts->extract((*job.tasks)[job.next_task].multicast).mapped());
  std::optional<Service> service;
  for (const auto& [dma, waiting] : multicast.receivers) {
    const Region region = (*waiting->tasks)[waiting->next_task].region();
    service = dma->transfer(*waiting, region, multicast.start, service ? &*service : nullptr);
    waiting->waits_for_cores = false;
    if (dma->finish_task(*waiting)) std::erase(dma->queue_, waiting);
  }
  for (const auto& [dma, waiting] : multicast.receivers) {
    if (!dma->waits_for_engine_) dma->issue_queue(time_.now());
  }
}

// Data streams through the memory, the link and the scratchpad's port at once, so the slowest of
// them sets the time, and the latencies follow. `multicast` is how another core was served it.
Service Dma::transfer(DmaJob& job, const Region& region, Cycles start, const Service* multicast) {
  const TransferTask& task = (*job.tasks)[job.next_task];
  const bool loads = task.direction == Direction::kRead;
  const Cycles issued = start + parameters_.descriptor_cost;
  const Cycles streaming = streaming_cycles(parameters_, task, region);
  const Cycles engine_done = issued + streaming;
  engine_free_ = std::max(engine_free_, engine_done);

  Cycles port_done;
  const auto cross_port = [&](Direction direction) {
    if (!port_takes_time_) return;
    const Region buffer = packed_copy(task, region);
    port_done =
        scratchpad.send({&buffer, direction, core_, task.label.id, task.in_core()}, issued).end;
  };
  if (!loads) cross_port(Direction::kRead);
  MemoryInitiator& source = task.from_chips() ? chips
                            : task.on_chip()  ? interconnect
                                              : memories[task.memory];
  const Service service =
      multicast != nullptr
          ? *multicast
          : source.send(
                {&region, task.direction, core_, task.label.id, task.useful, {}, task.link_latency},
                issued);
  if (loads) cross_port(Direction::kWrite);

  const Cycles streamed =
      std::max({service.end, port_done, std::max(service.start, issued) + streaming});
  const Cycles arrived = streamed + (service.done - service.end);
  const Cycles done = arrived + parameters_.latency;
  job.engine_done = std::max({job.engine_done, engine_done, port_done});
  job.memory_done = std::max(job.memory_done, streamed);
  job.done = std::max(job.done, done);

  probe_.usage[Unit::kDma] += engine_done - start;
  if (probe_.sink == nullptr) return service;
  report_engine(task, start, streaming);
  probe_.delay(Loss::kDmaLink, core_, std::max(service.end, engine_done), streamed);
  Loss latency = service.moved == Bytes(0) ? Loss::kCacheLatency : Loss::kDramLatency;
  if (is_managed(task.memory)) latency = Loss::kMemoryLatency;
  if (task.view == nullptr) latency = task.on_chip() ? Loss::kInterconnect : Loss::kLinkLatency;
  probe_.delay(latency, core_,
               is_managed(task.memory) ? streamed : std::max(streamed, service.done), arrived);
  probe_.delay(Loss::kDmaLatency, core_, arrived, done);
  const bool is_copy = multicast != nullptr;
  probe_.sink->on_transfer({core_, job.step, task.direction, task.on_chip(), task.label, region,
                            start, done,
                            is_copy ? Service{service.start, service.end, service.done} : service,
                            task.useful, task.from_chips(), is_copy, task.memory});
  return service;
}

// Reads the values at the transfer's source, or writes them at its destination. The scratchpads
// share their contents, so a fetch from another core moves none.
void Dma::move_values(const TransferTask& task, Direction direction, std::vector<double>& values) {
  if (task.view == nullptr) return;
  const Region region = task.exact_view().element_region(task.label.box, *task.tiling);
  values.resize(region.elements().count());
  if (direction == task.direction) {
    memories[task.memory].move_values(region, direction, values);
  } else {
    scratchpad.move_values(packed_copy(task, region), direction, values);
  }
}

void Dma::deliver_values(DmaJob& job) {
  for (std::size_t index = 0; index < job.values_under_way.size(); ++index)
    move_values((*job.tasks)[index], Direction::kWrite, job.values_under_way[index]);
  job.values_under_way.clear();
}

void Dma::report_engine(const TransferTask& task, Cycles start, Cycles streaming) const {
  const Cycles end = start + parameters_.descriptor_cost + streaming;
  if (end == start) return;
  const Bandwidth link = link_of(parameters_, task);
  const Cycles on_link = task.carried / link;
  const Cycles decoded = std::max(on_link, task.decoded / parameters_.decoder_bandwidth);
  const Cycles unpadded = task.useful / link;
  const Cycles at_peak = task.useful / parameters_.peak_bandwidth();
  // The roofline charges nothing for a fetch from another core.
  probe_.sink->on_busy(BusyRecord{Unit::kDma, core_, task.label.id, start, end}
                           .lose(Loss::kDmaIssue, parameters_.descriptor_cost + streaming - decoded)
                           .lose(Loss::kDecoder, decoded - on_link)
                           .lose(Loss::kPadding, on_link - unpadded)
                           .lose(Loss::kDmaLink, unpadded - at_peak)
                           .lose(Loss::kInterconnect, task.on_chip() ? at_peak : Cycles(0)));
}

}  // namespace tilesim

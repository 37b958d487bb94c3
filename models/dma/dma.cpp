#include "models/dma/dma.h"

namespace tilesim {

Dma::Dma(const sc_core::sc_module_name& name, const Timebase& time, const DmaParameters& parameters,
         int core, Probe& probe)
    : sc_module(name),
      memory("memory", time),
      interconnect("interconnect", time),
      scratchpad("scratchpad", time),
      time_(time),
      parameters_(parameters),
      core_(core),
      probe_(probe),
      alarms_(time) {
  jobs.register_nb_transport_fw(this, &Dma::accept);
  SC_METHOD(wake);
  sensitive << alarms_.event();
  dont_initialize();
}

tlm::tlm_sync_enum Dma::accept(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                               sc_core::sc_time& /*delay*/) {
  backlog_.push_back(&payload);
  if (!waits_for_engine_) issue_backlog();
  return tlm::TLM_ACCEPTED;
}

void Dma::wake() {
  while (std::optional<Alarm> alarm = alarms_.pop_due()) {
    if (alarm->job == nullptr) {
      waits_for_engine_ = false;
      issue_backlog();
    } else {
      sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
      jobs->nb_transport_bw(*alarm->job, alarm->phase, delay);
    }
  }
}

// A descriptor is issued only when its time has come, so that shared memories see the requests of
// all cores in order.
void Dma::issue_backlog() {
  const Cycles now = time_.now();
  while (!backlog_.empty()) {
    tlm::tlm_generic_payload* const payload = backlog_.front();
    DmaJob& job = *Message<DmaJob>::body_of(*payload);
    if (!job.at_once && engine_free_ > now && time_.until(engine_free_) > sc_core::SC_ZERO_TIME) {
      waits_for_engine_ = true;
      return alarms_.push(engine_free_, {nullptr});
    }
    issue((*job.descriptors)[next_descriptor_], job, now);
    if (++next_descriptor_ < job.descriptors->size()) continue;
    next_descriptor_ = 0;
    backlog_.pop_front();
    if (job.direction == Direction::kWrite)
      alarms_.push(std::max(job.engine_done, job.memory_done), {payload, tlm::END_REQ});
    alarms_.push(job.done, {payload, tlm::BEGIN_RESP});
  }
}

// Data streams through the memory, the link and the scratchpad's port at once, so the slowest of
// them sets the time, and the latencies follow.
void Dma::issue(const Descriptor& descriptor, DmaJob& job, Cycles now) {
  const Region& region = descriptor.region;
  const bool loads = job.direction == Direction::kRead;
  const Bandwidth link = loads ? parameters_.bandwidth : parameters_.store_bandwidth;
  const Cycles start = std::max(now, engine_free_);
  const Cycles issued = start + parameters_.descriptor_cost;
  const Cycles streaming = std::max(parameters_.row_cost * static_cast<double>(region.runs()),
                                    descriptor.carried / link);
  engine_free_ = issued + streaming;

  const Region buffer{.base = descriptor.buffer,
                      .run = region.elements().count(),
                      .element_bits = region.element_bits};
  const Access far{&region, job.direction, core_, descriptor.label.id, descriptor.useful};
  const Access near{&buffer, loads ? Direction::kWrite : Direction::kRead, core_,
                    descriptor.label.id, descriptor.carried};
  values_.resize(job.moves_values && !descriptor.on_chip ? buffer.run : 0);
  MemoryInitiator& source = descriptor.on_chip ? interconnect : memory;
  Service port;
  if (!loads) port = scratchpad.send(near, issued, values_);
  const Service service = source.send(far, issued, values_);
  if (loads) port = scratchpad.send(near, issued, values_);

  const Cycles streamed =
      std::max({service.end, port.end, std::max(service.start, issued) + streaming});
  const Cycles arrived = streamed + (service.done - service.end);
  const Cycles done = arrived + parameters_.latency;
  job.engine_done = std::max({job.engine_done, engine_free_, port.end});
  job.memory_done = std::max(job.memory_done, streamed);
  job.done = std::max(job.done, done);

  probe_.usage[Unit::kDma] += engine_free_ - start;
  if (probe_.sink == nullptr) return;
  report_engine(descriptor, start, streaming, link);
  probe_.delay(Loss::kDmaLink, core_, std::max(service.end, engine_free_), streamed);
  const bool ends_in_cache = service.moved == Bytes(0);
  const Loss latency = ends_in_cache ? Loss::kCacheLatency : Loss::kDramLatency;
  probe_.delay(descriptor.on_chip ? Loss::kInterconnect : latency, core_,
               std::max(streamed, service.done), arrived);
  probe_.delay(Loss::kDmaLatency, core_, arrived, done);
  probe_.sink->on_transfer({core_, job.step, job.direction, descriptor.on_chip, descriptor.label,
                            region, start, done, service});
}

void Dma::report_engine(const Descriptor& descriptor, Cycles start, Cycles streaming,
                        Bandwidth link) const {
  if (engine_free_ == start) return;
  const Cycles on_link = descriptor.carried / link;
  const Cycles unpadded = descriptor.useful / link;
  const Cycles at_peak =
      descriptor.useful / std::max(parameters_.bandwidth, parameters_.store_bandwidth);
  probe_.sink->on_busy(BusyRecord{Unit::kDma, core_, descriptor.label.id, start, engine_free_}
                           .lose(Loss::kDmaIssue, parameters_.descriptor_cost + streaming - on_link)
                           .lose(Loss::kPadding, on_link - unpadded)
                           .lose(Loss::kDmaLink, unpadded - at_peak));
}

}  // namespace tilesim

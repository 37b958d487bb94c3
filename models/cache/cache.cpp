#include "models/cache/cache.h"

namespace tilesim {

Cache::Cache(const sc_core::sc_module_name& name, const Timebase& time,
             const CacheParameters& parameters, Probe& probe, LineOrder order)
    : MemoryTarget(name, time),
      memory("memory", time),
      link_(parameters.link),
      port_({parameters.link.bandwidth}),
      interleaving_(parameters.streams, parameters.link.bandwidth),
      directory_(parameters, order),
      probe_(probe) {}

// Missing lines stream through the port as they come, so the slower of the two sets the time.
Service Cache::serve(const Access& access, Cycles arrival) {
  const auto to_memory = [&](const Region& lines, Direction direction, std::int32_t id) {
    // A fill writes the cache, and a write-back reads it.
    probe_.usage.count(direction == Direction::kRead ? Action::kCacheWritten : Action::kCacheRead,
                       lines.bytes());
    return memory.send({&lines, direction, access.core, id, lines.bytes()}, arrival);
  };
  Service service =
      directory_.access(*access.region, access.direction, access.id, std::ref(to_memory));
  const Service port = port_.carry(access.region->bytes(), arrival);
  wait_for(service, port);
  const Cycles present = service.done;
  const Cycles busy = port.end - port.start;
  service.done += link_.latency + interleaving_.delay(access.core, busy, arrival);

  probe_.usage[Unit::kCache] += busy;
  probe_.usage.peak_cache = std::max(probe_.usage.peak_cache, directory_.held());
  probe_.usage.count(Action::kCacheAccesses, 1);
  probe_.usage.count(
      access.direction == Direction::kRead ? Action::kCacheRead : Action::kCacheWritten,
      port.moved);
  if (access.direction == Direction::kRead) {
    probe_.usage.cache_hits += service.cache_hits;
    probe_.usage.cache_misses += service.moved;
  }
  if (probe_.sink == nullptr) return service;
  probe_.sink->on_busy(BusyRecord{Unit::kCache, access.core, access.id, port.start, port.end}.lose(
      Loss::kPartialBursts, (port.moved - access.useful) / link_.bandwidth));
  // The memory reports a fetch, but not that this access waits for another's.
  if (service.moved == Bytes(0)) probe_.delay(Loss::kCacheMisses, access.core, port.end, present);
  probe_.delay(Loss::kCacheLatency, access.core, present, service.done);
  return service;
}

}  // namespace tilesim

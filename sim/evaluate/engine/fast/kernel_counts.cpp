#include "sim/evaluate/engine/fast/kernel_counts.h"

#include <algorithm>
#include <cmath>

#include "models/cache/cache_directory.h"
#include "models/timing/task_actions.h"
#include "models/timing/task_timing.h"
#include "sim/ir/program/step_classes.h"

namespace tilesim {
namespace {

double real(Bytes bytes) { return static_cast<double>(bytes.count()); }
Bytes whole_bytes(double bytes) { return Bytes(std::llround(bytes)); }
double ratio_of(double part, double whole) { return whole > 0 ? part / whole : 1; }

// A memory moves whole packs, and whole bytes of each run of a compressed tensor.
double moved_by(const TransferTask& task) {
  const double bits = task.view->element_bits;
  return real(task.view->pack == 1 && bits == std::floor(bits) ? task.useful
                                                               : task.region().bytes());
}

}  // namespace

KernelCounts::KernelCounts(const Kernel& kernel, const MachineAccess& machine)
    : kernel_(kernel), machine_(machine), start_(machine.now()), at_start_(*machine.usage) {
  if (machine.cache == nullptr) return;
  dirty_at_start_ = machine.cache->dirty();
  dirtied_at_start_ = machine.cache->dirtied();
}

void KernelCounts::note_issued(const StepTasks& step) {
  if (kernel_.hardware->dram.device) add_transfers(step, 1, issued_);
}

void KernelCounts::add_transfers(const StepTasks& step, double times, Transfers& transfers) {
  if (!step.is_prefetch) transfers.received += real(step.received) * times;
  for (const std::vector<TransferTask>* tasks : {&step.loads, &step.stores}) {
    for (const TransferTask& task : *tasks) {
      if (task.view == nullptr || task.receiver > 0) continue;
      if (step.is_prefetch && task.direction == Direction::kWrite) return;
      const double bytes = moved_by(task) * times;
      if (is_managed(task.memory)) {
        transfers.managed.at(task.memory, task.direction) += bytes;
        continue;
      }
      (task.direction == Direction::kRead ? transfers.loaded : transfers.stored) += bytes;
      transfers.accesses += times;
    }
  }
}

KernelCounts::Totals KernelCounts::count_all() const {
  const ComputeParameters& unit = kernel_.hardware->compute;
  Totals all;
  Actions& actions = all.usage.actions;
  const auto add = [&](const StepTasks& step, std::int64_t alike, const DealtTiles& /*tiles*/) {
    const auto times = static_cast<double>(alike);
    add_transfers(step, times, all.transfers);
    Actions own;
    count_actions(unit, step, own);
    for (const TransferTask& load : step.loads) {
      if (load.on_chip() && load.receiver == 0)
        own[Action::kInterconnectBytes] += real(load.useful);
    }
    for (std::size_t action = 0; action < own.values.size(); ++action)
      actions.values[action] += own.values[action] * times;
    for (const ComputeTask& task : step.computes) {
      if (!task.is_write_out()) all.usage[task.unit] += time_of(unit, task).busy * times;
    }
    all.usage.peak.raise_to(kernel_.working_set(step));
    return true;
  };
  for_each_step_class(kernel_, kernel_.nest(), add);
  actions[Action::kLinkBytes] = all.transfers.received;
  return all;
}

void KernelCounts::correct(Usage& skipped) const {
  const Hardware& hardware = *kernel_.hardware;
  const auto [all, of_cores] = count_all();
  Usage seen = *machine_.usage;
  seen.add(at_start_, -1);

  const auto take = [&, &exact = of_cores.actions](Action action) {
    skipped.actions[action] = exact[action] - seen.actions[action];
  };
  for (auto action = static_cast<int>(Action::kAccumulatorWritten); action >= 0; --action)
    take(static_cast<Action>(action));
  take(Action::kDmaBytes);
  take(Action::kLinkBytes);
  // Banks of a managed memory use the interconnect too, by where their data lie.
  if (hardware.managed.empty()) take(Action::kInterconnectBytes);
  for (const Unit unit : {Unit::kMatrix, Unit::kVector})
    skipped[unit] = of_cores[unit] - seen[unit];
  skipped.peak.raise_to(of_cores.peak);

  for (std::size_t index = 0; index < hardware.managed.size(); ++index) {
    const MemoryId memory = managed_memory(index);
    for (const Direction way : {Direction::kRead, Direction::kWrite}) {
      skipped.actions.managed.at(memory, way) =
          all.managed.at(memory, way) - simulated_.managed.at(memory, way);
    }
    skipped[unit_of(memory)] =
        whole_bytes(skipped.actions.managed.of(memory)) / hardware.bandwidth_of(memory);
  }

  // The DRAM's time and its activations go with its bytes.
  const auto traffic = [&] {
    return real(seen.dram_read + seen.dram_written + skipped.dram_read + skipped.dram_written);
  };
  const double extrapolated = traffic();
  hardware.cache ? correct_cache(all, seen, skipped) : correct_dram(all, seen, skipped);
  const double change = ratio_of(traffic(), extrapolated) - 1;
  skipped[Unit::kDram] += (seen[Unit::kDram] + skipped[Unit::kDram]) * change;
  double& activations = skipped.actions[Action::kDramActivations];
  activations += std::round((seen.actions[Action::kDramActivations] + activations) * change);
}

Cycles KernelCounts::least_skipped_time(const Usage& skipped) const {
  const Cycles busy =
      (*machine_.usage)[Unit::kDram] - at_start_[Unit::kDram] + skipped[Unit::kDram];
  return busy - (machine_.now() - start_);
}

// A banked one moves whole bursts, in the same proportion for the skipped steps as for the others.
void KernelCounts::correct_dram(const Transfers& all, const Usage& seen, Usage& skipped) const {
  const auto in_bursts = [&](double bytes, Bytes moved, double issued) {
    return whole_bytes(bytes * std::max(ratio_of(real(moved), issued), 1.0));
  };
  skipped.dram_read = in_bursts(all.loaded - simulated_.loaded, seen.dram_read, issued_.loaded);
  skipped.dram_written =
      in_bursts(all.stored + all.received - simulated_.stored - simulated_.received,
                seen.dram_written, issued_.stored + issued_.received);
}

// Write-backs come in bursts, which no sample shows fairly. But every line that turns dirty is
// written back, unless the cache still holds it.
void KernelCounts::correct_cache(const Transfers& all, const Usage& seen, Usage& skipped) const {
  const CacheDirectory& cache = *machine_.cache;
  const double dirtied =
      all.stored * ratio_of(real(cache.dirtied() - dirtied_at_start_), simulated_.stored);
  const Bytes written_back = dirty_at_start_ + whole_bytes(dirtied) - cache.dirty();
  skipped.dram_written =
      std::max(written_back + whole_bytes(all.received) - seen.dram_written, Bytes(0));

  const double loaded = all.loaded - simulated_.loaded;
  const double stored = all.stored - simulated_.stored;
  const Bytes in_lines =
      whole_bytes(loaded * ratio_of(real(seen.cache_hits + seen.cache_misses), simulated_.loaded));
  skipped.dram_read = skipped.cache_misses =
      std::clamp(skipped.cache_misses, Bytes(0) - seen.cache_misses, in_lines);
  skipped.cache_hits = in_lines - skipped.cache_misses;
  skipped.actions[Action::kCacheAccesses] = all.accesses - simulated_.accesses;
  skipped.actions[Action::kCacheRead] =
      loaded + std::max(real(skipped.dram_written) - all.received + simulated_.received, 0.0);
  skipped.actions[Action::kCacheWritten] = stored + real(skipped.dram_read);
  skipped[Unit::kCache] = whole_bytes(loaded + stored) / kernel_.hardware->cache->link.bandwidth;
}

}  // namespace tilesim

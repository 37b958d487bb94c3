#include "sim/evaluate/engine/fast/repeats.h"

#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "sim/evaluate/analysis/estimate.h"
#include "sim/evaluate/engine/fast/skip_plan.h"
#include "sim/ir/program/fingerprint.h"
#include "sim/ir/program/memory_of.h"

namespace tilesim {
namespace {

// The state that a subgraph starts in is what the subgraphs just before it leave: in the cache, in
// other cores' scratchpads, and under way.
class Contexts {
 public:
  Contexts(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
           const Concurrency& concurrency)
      : workload_(workload), schedule_(schedule), hardware_(hardware), concurrency_(concurrency) {
    const Fingerprints fingerprints(workload, hardware, schedule.placement());
    for (std::size_t index = 0; index < schedule.subgraphs.size(); ++index)
      prints_.push_back(fingerprints.of(schedule.subgraphs[index], schedule.resident_in(index)));
    for (const Fetch& fetch : concurrency.fetches())
      extend(prints_[fetch.starts], fetch.bytes.count(), fetch.from, fetch.to,
             fetch.first_reader - fetch.starts);
    add_company_to_prints();
  }

  // Subgraphs that are tied together are simulated together.
  std::size_t first_tied_to(std::size_t index) const {
    while (concurrency_.is_tied_to_previous(index)) --index;
    return index;
  }
  std::size_t last_tied_to(std::size_t index) const {
    while (concurrency_.is_tied_to_previous(index + 1)) ++index;
    return index;
  }

  // Call for each subgraph in turn. Returns a key for it and its state, and sets `first` to the
  // earliest subgraph that has a say in the cache.
  Fingerprint key_of(std::size_t index, std::size_t& first) {
    first = index;
    Bytes since;
    while (hardware_.cache && first > 0 && since < hardware_.cache->capacity &&
           index - first < kLongestReach)
      since += footprints_[--first];
    reuses_.push_back(note_tensors_of(index, first));

    // A chain adds its start to its first link, so it must not start with a print.
    Fingerprint key = 0;
    extend(key, starts_early(index + 1));
    if (starts_early(index)) extend(key, prints_[index - 1]);
    // What an earlier one found in the cache may be dirty, and what it had to fetch is clean.
    for (std::size_t each = first; each <= index; ++each) extend(key, prints_[each], reuses_[each]);
    if (starts_early(index + 1)) extend(key, prints_[index + 1]);
    return key;
  }

  // Then its first loads fall in the time of the subgraph before.
  bool starts_early(std::size_t index) const {
    if (index == 0 || index >= prints_.size()) return false;
    return schedule_.subgraphs[index].prefetch || schedule_.subgraphs[index].overlap;
  }

 private:
  void add_company_to_prints() {
    for (std::size_t first = 0; first < prints_.size();) {
      const std::size_t end = last_tied_to(first) + 1;
      Fingerprint all = 0;
      for (std::size_t index = first; index < end; ++index) extend(all, prints_[index]);
      for (std::size_t index = first; end > first + 1 && index < end; ++index)
        extend(prints_[index], all, index - first);
      first = end;
    }
  }

  // Returns a key for how long ago each of the subgraph's tensors was touched, from `first` on.
  Fingerprint note_tensors_of(std::size_t index, std::size_t first) {
    Fingerprint key = 0;
    footprints_.emplace_back();
    const std::vector<TensorId> resident = schedule_.resident_in(index);
    const Fusion fusion(workload_, schedule_.subgraphs[index], resident);
    const auto touch = [&](TensorId tensor, bool is_looked_up = false) {
      const std::vector<TensorId> sources = sources_of(workload_, tensor);
      // Counting too little only lengthens the contexts.
      if (!is_looked_up && !std::ranges::binary_search(resident, tensor) &&
          !is_managed(memory_of(workload_[tensor], schedule_.placement(), hardware_))) {
        const std::optional<std::size_t> before = touch_part(workload_[tensor], sources[0]);
        extend(key, before && *before >= first ? index - *before : 0);
      }
      for (const TensorId source : sources) {
        const auto [last, is_first] = last_touched_.try_emplace(source, index);
        const bool is_on_chip = std::ranges::binary_search(resident, source);
        if (!is_first && is_on_chip) extend(key, prints_[last->second]);
        extend(key, !is_first && last->second >= first ? index - last->second : 0);
        if (!is_on_chip) last->second = index;
      }
    };
    for (const OpId op : fusion.members()) {
      for (const TensorId input : workload_[op].inputs) {
        if (!fusion.produces(input)) touch(input, workload_[op].rule->table_rows() > 0);
      }
      const TensorId result = workload_[op].output;
      if (!fusion.is_ephemeral(result) || fusion.also_stores(result)) touch(result);
    }
    return key;
  }

  // Views of one tensor may be the same part of it, or different parts. A part takes room once,
  // and counts for the subgraph that touched it last. Returns the one that did so before.
  std::optional<std::size_t> touch_part(const Tensor& tensor, TensorId source) {
    const Bytes bytes = tensor.bytes(tensor.whole.elements());
    footprints_.back() += bytes;
    const std::size_t latest = footprints_.size() - 1;
    const auto [counted, is_first] =
        counted_in_.try_emplace({source, tensor.view.offset, bytes}, latest);
    if (is_first) return std::nullopt;
    footprints_[counted->second] -= bytes;
    return std::exchange(counted->second, latest);
  }

  const Workload& workload_;
  const Schedule& schedule_;
  const Hardware& hardware_;
  const Concurrency& concurrency_;
  std::vector<Fingerprint> prints_;
  std::vector<Fingerprint> reuses_;
  std::vector<Bytes> footprints_;
  std::map<std::tuple<TensorId, std::int64_t, Bytes>, std::size_t> counted_in_;  // by part
  std::unordered_map<TensorId, std::size_t> last_touched_;  // of the tensors that are no views
};

// Equal subgraphs that are simulated, and that the others take turns to copy.
struct Samples {
  std::vector<std::size_t> subgraphs;
  Cycles each;
  std::size_t copies = 0;
};

}  // namespace

// A banked DRAM's refresh hits a short subgraph or misses it, so one of those is no fair sample.
std::vector<Repeat> find_repeats(const Workload& workload, const Schedule& schedule,
                                 const Hardware& hardware, const Concurrency& concurrency) {
  std::vector<Repeat> repeats(schedule.subgraphs.size(), {0, false});
  Contexts contexts(workload, schedule, hardware, concurrency);
  Estimator estimator(hardware);
  std::unordered_map<Fingerprint, Samples> known;
  for (std::size_t index = 0; index < repeats.size(); ++index) {
    auto& [samples, each, copies] = known[contexts.key_of(index, repeats[index].context)];
    // Each of them is charged for what the others did in its time, so their figures go together.
    if (concurrency.is_tied_to_previous(index)) {
      repeats[index].figures_of = repeats[index - 1].figures_of + 1;
      if (repeats[index].figures_of != index) continue;
    } else if (!samples.empty() && each * samples.size() >= time_to_average_refresh(hardware)) {
      repeats[index].figures_of = samples[copies++ % samples.size()];
      continue;
    }
    if (samples.empty() && hardware.dram.device) {
      const SubgraphPlan plan(workload, hardware, schedule.subgraphs[index],
                              schedule.resident_in(index));
      each = estimator.estimate(plan, Estimator::Detail::kRough).cycles;
    }
    samples.push_back(repeats[index].figures_of = index);
    const std::size_t first = contexts.starts_early(index) ? index - 1 : index;
    const std::size_t last = contexts.starts_early(index + 1) ? index + 1 : index;
    for (std::size_t needed = contexts.first_tied_to(first), end = contexts.last_tied_to(last);
         needed <= end; ++needed)
      repeats[needed].is_simulated = true;
  }
  return repeats;
}

}  // namespace tilesim

#include "sim/output/trace/recording/awaited_transfers.h"

#include <algorithm>
#include <tuple>

namespace tilesim {
namespace {

using Transfer = AwaitedTransfers::Transfer;

// The last to arrive may be a small one that only queued behind the others, and the largest may
// have come early from a cache. So it is the largest that is still on its way halfway through.
Transfer most_awaited(const std::vector<Transfer>& loads, const Stall& stall) {
  const Cycles halfway =
      std::min((stall.start + stall.end) * 0.5, std::ranges::max(loads, {}, &Transfer::done).done);
  return std::ranges::max(loads, {}, [&](const Transfer& load) {
    return std::tuple(load.done >= halfway, load.bytes, load.done);
  });
}

}  // namespace

void AwaitedTransfers::add(std::int64_t step, Direction direction, const Transfer& transfer) {
  if (direction == Direction::kWrite) {
    if (!last_store_ || transfer.done >= last_store_->done) last_store_ = transfer;
    return;
  }
  // Each subgraph numbers its steps anew.
  if (steps_[step].has_ended) steps_[step] = {};
  steps_[step].loads.push_back(transfer);
}

void AwaitedTransfers::on_compute(const ComputeRecord& record, Cycles now) {
  if (const auto step = steps_.find(record.step); step != steps_.end())
    step->second.last_compute_start = std::max(step->second.last_compute_start, record.start);
  std::erase_if(steps_, [&](const auto& entry) {
    return entry.second.has_ended && entry.second.last_compute_start <= now;
  });
}

void AwaitedTransfers::end_step(std::int64_t step) {
  if (const auto found = steps_.find(step); found != steps_.end()) found->second.has_ended = true;
}

std::optional<AwaitedTransfers::Transfer> AwaitedTransfers::behind(const Stall& stall) const {
  using enum StallCause;
  std::optional<Transfer> awaited;
  if (stall.cause == kOutputSpace || stall.cause == kLastStore) awaited = last_store_;
  const bool waits_for_load = stall.cause == kFirstLoad || stall.cause == kDmaEngine ||
                              stall.cause == kMemoryTransfer || stall.cause == kMemoryLatency;
  if (const auto step = steps_.find(stall.step); waits_for_load && step != steps_.end())
    awaited = most_awaited(step->second.loads, stall);
  return awaited && awaited->done > stall.start ? awaited : std::nullopt;
}

}  // namespace tilesim

#include "sim/evaluate/explain/explainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/base/bytes.h"
#include "sim/evaluate/explain/bound.h"

namespace tilesim {
namespace {

// The losses grow or shrink in proportion, but none becomes a gain: only overlap is one.
void scale_to(Cycles gap, Causes& causes) {
  const Cycles overlap = std::exchange(causes[Cause::kOverlap], {});
  const Cycles losses = causes.sum();
  const Cycles missing = gap - losses - overlap;
  if (losses > Cycles(0))
    causes.add(causes, std::max(missing / (losses + Cycles(std::abs(overlap.count()))), -1.0));
  const Cycles rest = gap - causes.sum();
  constexpr Cycles kRounding{1e-6};
  if (rest < Cycles(0) - kRounding || overlap > Cycles(0)) {
    causes[Cause::kOverlap] = rest;
  } else if (causes.sum() > kRounding) {
    causes.add(causes, rest / causes.sum());
  } else {
    causes[Cause::kOther] += rest;
  }
}

}  // namespace

Causes Explanation::gap() const {
  Causes total;
  for (const SubgraphExplanation& subgraph : subgraphs) total.add(subgraph.gap.causes);
  return total;
}

Stalls Explanation::idle() const {
  Stalls total;
  for (const SubgraphExplanation& subgraph : subgraphs) total.add(subgraph.idle);
  return total;
}

Explainer::Explainer(const Hardware& hardware, const Verdict& verdict)
    : hardware_(hardware), verdict_(verdict), stalls_(hardware.cores, [this](const Stall& stall) {
        explanation_.subgraphs.back().idle[stall.cause] +=
            (stall.end - stall.start) * (1.0 / hardware_.cores);
      }) {}

void Explainer::on_time(Cycles now) {
  stalls_.on_time(now);
  account_->advance(now);
}

void Explainer::on_launch(Cycles from, Cycles until) {
  stalls_.on_launch(from, until);
  account_->add_wait(cause_of(Loss::kLaunch), from, until);
}

void Explainer::on_busy(const BusyRecord& record) {
  // The roofline charges no subgraph for what the copy engine moves.
  if (record.core == hardware_.cores)
    return account_->add_wait(Cause::kFetchAhead, record.start, record.end);
  if (hardware_.cache && record.unit == Unit::kDram && cache_.is_of_earlier_subgraph(record.id))
    return account_->add_as(Cause::kWriteBacks, record);
  account_->add(record);
  if (record.id < 0) return;
  Suspect& one = suspect(record.id, record.unit == Unit::kMatrix || record.unit == Unit::kVector);
  for (std::size_t loss = 0; loss < kLossCount; ++loss) one.lost[loss] += record.lost[loss];
}

void Explainer::on_dram(const DramRecord& record) {
  if (hardware_.cache) cache_.add(record);
}

void Explainer::on_transfer(const TransferRecord& record) {
  stalls_.on_transfer(record);
  account_->add(record);
  Culprit& culprit = suspect(record.label.id, false).culprit;
  if (culprit.run > Bytes(0)) return;
  const Region& region = record.region;
  culprit.direction = record.direction;
  culprit.run =
      bytes_of(Elements(region.tile_run == 0 ? region.run : std::min(region.run, region.tile_run)),
               region.element_bits);
}

Explainer::Suspect& Explainer::suspect(std::int32_t id, bool is_op) {
  const auto [entry, is_new] = suspects_.try_emplace({is_op, id});
  if (is_new) entry->second.culprit = {id, is_op};
  return entry->second;
}

void Explainer::begin_subgraph(std::size_t index, const SubgraphPlan& plan) {
  explanation_.subgraphs.resize(index);
  skipped_ = {};
  const Kernel* const first = plan.kernels.empty() ? nullptr : &plan.kernels.front();
  const std::int64_t tiles = first == nullptr ? 0 : std::llround(first->grid.tiles());
  explanation_.subgraphs.push_back({.tiles = tiles});
  if (hardware_.cache) cache_.begin_subgraph(index, plan, !side_by_side_.empty());
  if (!side_by_side_.empty()) return;
  // The core with the last tile has as many as any, and is the last in every queue. Of a
  // cluster, the first core asks for what they share.
  account_.emplace(hardware_,
                   first == nullptr
                       ? 0
                       : first->walk.core_of(first->walk.length() - first->walk.cluster().size()),
                   first == nullptr ? 1 : first->buffers * first->walk.resident_tiles(),
                   verdict_.subgraphs[index].shares_loads, subgraph_start_);
  suspects_.clear();
}

void Explainer::on_cache_warmed(std::size_t index, const SubgraphPlan& plan) {
  if (hardware_.cache) cache_.begin_subgraph(index, plan, false);
}

void Explainer::on_whole_subgraph(std::size_t index, const SubgraphRun& whole,
                                  const Usage& left_out) {
  stalls_.on_whole_subgraph(index, whole, left_out);
  if (whole.skipped > Cycles(0)) subgraph_start_ = whole.end;
}

void Explainer::end_subgraph(const SubgraphRun& ended) {
  stalls_.end_subgraph(ended);
  side_by_side_.push_back(ended);
  if (ended.overlaps_next) return;
  SubgraphExplanation& subgraph = explanation_.subgraphs.back();
  const std::size_t first = explanation_.subgraphs.size() - side_by_side_.size();
  SubgraphRun run = side_by_side_[0];
  SubgraphCost cost = verdict_.subgraphs[first];
  run.end = ended.end;
  for (std::size_t later = 1; later < side_by_side_.size(); ++later) {
    const SubgraphCost& other = verdict_.subgraphs[first + later];
    run.usage.add(side_by_side_[later].usage);
    cost.cycles += other.cycles;
    cost.floor.dram_read += other.floor.dram_read;
    cost.floor.dram_written += other.floor.dram_written;
  }
  Usage whole = run.usage;
  whole.add(skipped_.usage);
  const double simulated =
      skipped_.time > Cycles(0) ? static_cast<double>(skipped_.simulated_steps) / cost.steps : 1;
  subgraph.gap = account_->close(
      run.start, run.end, cost.cycles * simulated,
      hardware_.cache ? cache_.beyond(cost.floor, run.usage, whole) : BeyondFloor{});
  subgraph.write_backs = cache_.write_backs();
  for (WriteBack& part : subgraph.write_backs)
    part.bytes =
        Bytes(std::llround(part.bytes / run.usage.dram_written * whole.dram_written.count()));
  if (skipped_.time > Cycles(0)) make_up_for_skipped(subgraph, run, cost);
  for (std::size_t loss = 0; loss < kLossCount; ++loss) {
    Cycles most;
    for (const auto& [key, one] : suspects_) {
      // One that was only written back belongs to an earlier subgraph.
      if (one.lost[loss] <= most || (!one.culprit.is_op && one.culprit.run == Bytes(0))) continue;
      most = one.lost[loss];
      subgraph.culprits[loss] = one.culprit;
    }
  }
  if (side_by_side_.size() > 1) share_out_gap();
  side_by_side_.clear();
  subgraph_start_ = run.end;
}

// Each has the causes of all in proportion to its time. What that leaves of its own gap is overlap.
void Explainer::share_out_gap() {
  const SubgraphExplanation all = explanation_.subgraphs.back();
  const Cycles whole =
      std::max(side_by_side_.back().end - side_by_side_.front().start, Cycles(1e-9));
  std::size_t index = explanation_.subgraphs.size() - side_by_side_.size();
  for (const SubgraphRun& run : side_by_side_) {
    SubgraphExplanation& subgraph = explanation_.subgraphs[index];
    subgraph.culprits = all.culprits;
    Gap& gap = subgraph.gap = {};
    gap.causes.add(all.gap.causes, run.cycles() / whole);
    gap.at_edges.add(all.gap.at_edges, run.cycles() / whole);
    gap.causes[Cause::kOverlap] +=
        run.cycles() - verdict_.subgraphs[index++].cycles - gap.causes.sum();
  }
}

// What lies between a subgraph's edges stands for the skipped steps too.
void Explainer::make_up_for_skipped(SubgraphExplanation& subgraph, const SubgraphRun& run,
                                    const SubgraphCost& cost) const {
  Causes& causes = subgraph.gap.causes;
  const double times = static_cast<double>(cost.steps) / skipped_.simulated_steps - 1;
  for (std::size_t index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    const Cycles middle = causes[cause] - subgraph.gap.at_edges[cause];
    if (middle > Cycles(0) || cause == Cause::kOverlap) causes[cause] += middle * times;
  }
  scale_to(run.cycles() + skipped_.time - cost.cycles, causes);

  Stalls in_middle = subgraph.idle;
  for (std::size_t index = 0; index < kStallCauseCount; ++index) {
    if (const auto cause = static_cast<StallCause>(index); is_at_edge(cause)) in_middle[cause] = {};
  }
  // No stall takes a larger share of the skipped time than of the simulated. Cores that idle for
  // longer than that were dealt less work.
  const Cycles idle = idle_while_skipped(run, subgraph.idle.sum());
  const Cycles between_edges = run.cycles() - subgraph.idle.sum() + in_middle.sum();
  const Cycles stalled = hardware_.cores > 1 && between_edges > Cycles(0)
                             ? std::min(idle, skipped_.time * (in_middle.sum() / between_edges))
                             : idle;
  if (in_middle.sum() > Cycles(0)) subgraph.idle.add(in_middle, stalled / in_middle.sum());
  subgraph.idle[StallCause::kOtherCores] += idle - stalled;
}

// The units' work is counted exactly. The simulated part only tells how far it runs side by side.
Cycles Explainer::idle_while_skipped(const SubgraphRun& run, Cycles idle) const {
  const Cycles matrix = busy_time(Unit::kMatrix, skipped_.usage, hardware_);
  const Cycles vector = busy_time(Unit::kVector, skipped_.usage, hardware_);
  const Cycles simulated = busy_time(Unit::kMatrix, run.usage, hardware_) +
                           busy_time(Unit::kVector, run.usage, hardware_);
  const double apart = simulated > Cycles(0) ? std::min((run.cycles() - idle) / simulated, 1.0) : 1;
  return std::max(skipped_.time - std::max({(matrix + vector) * apart, matrix, vector}), Cycles(0));
}

std::string Explainer::finish(const Run& run) {
  std::vector<SubgraphExplanation>& subgraphs = explanation_.subgraphs;
  subgraphs.resize(run.subgraphs.size());
  for (std::size_t index = 0; index < subgraphs.size(); ++index) {
    const std::size_t source = run.subgraphs[index].figures_of.value_or(index);
    if (source != index) {
      subgraphs[index] = subgraphs[source];
      subgraphs[index].culprits = {};  // they name the other subgraph's tensors
    }
    // The floors of equal subgraphs may differ, and a fast run is raised to its floor.
    Causes& causes = subgraphs[index].gap.causes;
    const Cycles gap = run.subgraphs[index].cycles() - verdict_.subgraphs[index].cycles;
    if (std::abs((gap - causes.sum()).count()) <= 1e-3) continue;
    Cycles& cause = causes[hardware_.cache ? cause_of(Loss::kCacheMisses) : Cause::kOther];
    cause = std::max(cause + gap - causes.sum(), Cycles(0));
    scale_to(gap, causes);
  }
  return to_bytes(subgraphs);
}

void Explainer::receive(const std::string& bytes) { from_bytes(bytes, explanation_.subgraphs); }

}  // namespace tilesim

#include "sim/ir/program/cluster_peers.h"

#include <algorithm>
#include <utility>

#include "sim/ir/program/fingerprint.h"
#include "sim/ir/workload/ops/window.h"

namespace tilesim {
namespace {

const Buffer& buffer_of(const TransferTask& load, const StepTasks& step) {
  return (load.on_chip() ? step.resident : step.slices)[load.buffer];
}

// A step's loads are sorted by this. Cores share only loads of one rank, so that all of them come
// to their multicasts in the same order, and none waits for another in a circle.
std::pair<bool, std::int32_t> rank_of(const TransferTask& load) {
  return {load.on_chip(), load.buffer};
}

// Then two tiles of a plane have the same box of a tensor just if they differ in no loop that it
// depends on.
bool loops_tell_shared_loads(const Kernel& kernel) {
  const LoopNest& nest = kernel.nest();
  return nest.has_index_maps && nest.asks_in_one_way && !nest.varies_along_k &&
         nest.periods[kRowAxis] == 1 && nest.periods[kColumnAxis] == 1 &&
         kernel.graph.outputs.size() == 1 && !kernel.graph[kernel.graph.outputs[0]].is_image &&
         !kernel.has_row_groups() && kernel.has_whole_clusters();
}

}  // namespace

std::int64_t peers_to_follow(const Kernel& kernel) {
  const Cluster& cluster = kernel.walk.cluster();
  return cluster.size() == 1 || loops_tell_shared_loads(kernel) ? 0 : cluster.h + cluster.w - 2;
}

ClusterPeers::ClusterPeers(const Kernel& kernel) : kernel_(kernel), nest_(kernel.nest()) {
  const Cluster& cluster = kernel.walk.cluster();
  row_.length = cluster.w;
  column_.length = cluster.h;
  if (peers_to_follow(kernel) == 0) return;
  for (Line* line : {&row_, &column_}) {
    while (line->length > 1 && std::ssize(line->followed) < line->length)
      line->followed.emplace_back(kernel);
  }
}

void ClusterPeers::enter_tile(const Kernel::Phase& phase, const TilePlace& place) {
  phase_ = &phase - kernel_.phases.data();
  enter(row_, true, phase, place);
  enter(column_, false, phase, place);
}

void ClusterPeers::enter(Line& line, bool is_row, const Kernel::Phase& phase,
                         const TilePlace& place) const {
  TilePlace other = place;
  std::int64_t& along = is_row ? other.column : other.row;
  line.own = along % line.length;
  along -= line.own;
  line.first_tile = kernel_.grid.number_of(other);
  for (std::int64_t index = 0; Peer & peer : line.followed) {
    // Its last tile may have been longer than this core's, and the end of it says what it keeps.
    for (std::int64_t step = std::max(peer.built, peer.steps - nest_.history - 1);
         step < peer.steps; ++step)
      peer.builder.build_loads(step, peer.step);
    peer.tile = kernel_.grid.number_of(other);
    peer.steps = index++ == line.own ? 0 : peer.builder.enter_tile(phase, other);
    peer.built = 0;
    ++along;
  }
}

void ClusterPeers::forget_step_before() {
  for (Line* line : {&row_, &column_}) {
    for (Peer& peer : line->followed) {
      peer.builder.forget_step_before();
      peer.built = peer.steps;
    }
  }
}

void ClusterPeers::add_uneven_steps(std::vector<std::int64_t>& indices) const {
  for (const Line* line : {&row_, &column_}) {
    for (const Peer& peer : line->followed) {
      if (peer.steps == 0) continue;
      peer.builder.add_uneven_steps(indices);
      indices.insert(indices.end(), {peer.steps - 1, peer.steps});
    }
  }
}

// What does not change from column to column is shared along a row, and the rest down a column.
bool ClusterPeers::goes_along_row(const Buffer& buffer) const {
  const Cluster& cluster = kernel_.walk.cluster();
  if (cluster.h == 1 || cluster.w == 1) return cluster.h == 1;
  const LoopSet& loops = nest_.depends_on[buffer.tensor];
  const bool is_image = kernel_.graph[kernel_.graph.outputs[0]].is_image;
  if (!loops[is_image ? kImageChannelAxis : kColumnAxis]) return true;
  return loops[kRowAxis] && buffer.rows != Follows::kColumns && buffer.columns != Follows::kColumns;
}

bool ClusterPeers::loads_too(const Peer& peer, const TransferTask& load,
                             const Buffer& buffer) const {
  const auto same = std::ranges::lower_bound(peer.step.loads, rank_of(load), {}, rank_of);
  if (same == peer.step.loads.end() || rank_of(*same) != rank_of(load)) return false;
  const Buffer& its = buffer_of(*same, peer.step);
  return its.tensor == buffer.tensor && same->label.box == load.label.box &&
         goes_along_row(its) == goes_along_row(buffer);
}

// Returns the first of their tiles.
std::int64_t ClusterPeers::count_receivers(TransferTask& load, const StepTasks& step) const {
  const Buffer& buffer = buffer_of(load, step);
  const bool is_row = goes_along_row(buffer);
  const Line& line = is_row ? row_ : column_;
  if (line.followed.empty() && !nest_.depends_on[buffer.tensor][is_row ? kColumnAxis : kRowAxis]) {
    load.receivers = static_cast<std::int16_t>(line.length);
    load.receiver = static_cast<std::int16_t>(line.own);
    return line.first_tile;
  }
  std::int64_t first_tile = step.tile;
  for (std::int64_t index = 0; const Peer& peer : line.followed) {
    const bool comes_before = index++ < line.own;
    if (step.index >= peer.steps || !loads_too(peer, load, buffer)) continue;
    ++load.receivers;
    if (comes_before) ++load.receiver;
    first_tile = std::min(first_tile, peer.tile);
  }
  return first_tile;
}

void ClusterPeers::share(TransferTask& load, StepTasks& step) const {
  const std::int64_t first_tile = count_receivers(load, step);
  if (load.receivers == 1) return;
  Fingerprint of_tile = 0;
  extend(of_tile, phase_, first_tile, load.buffer, load.on_chip());
  load.multicast = kMulticastsOfStep * (of_tile + step.index);
  // Another core might have no room to prefetch it, and would leave this one waiting.
  load.may_prefetch = false;

  const Tensor& tensor = kernel_.graph[buffer_of(load, step).tensor];
  const Elements elements = load.label.box.elements();
  const Volume all = load.on_chip() ? tensor.in_core(elements) : tensor.in_memory(elements);
  if (load.on_chip()) {
    load.useful = load.carried = all.bytes;  // each part of it is remote for one of them
    return;
  }
  const auto of_others = [&](auto amount) {
    return amount - decltype(amount)((amount.count() + load.receiver) / load.receivers);
  };
  step.loaded.elements -= of_others(all.elements);
  step.loaded.bytes -= of_others(all.bytes);
  step.multicast_in += of_others(all.bytes);
}

void ClusterPeers::share_loads(StepTasks& step) {
  for (Line* line : {&row_, &column_}) {
    for (Peer& peer : line->followed) {
      if (step.index >= peer.steps) continue;
      peer.builder.build_loads(step.index, peer.step);
      peer.built = step.index + 1;
    }
  }
  for (TransferTask& load : step.loads) {
    if (!load.from_chips()) share(load, step);
  }
  std::erase_if(step.loads,
                [](const TransferTask& load) { return load.on_chip() && load.useful == Bytes(0); });
}

}  // namespace tilesim

#include "sim/evaluate/engine/fast/tile_weights.h"

namespace tilesim {
namespace {

// Ragged tiles recur with a core's lines of tiles, unless there are other cores to take them.
bool tiles_weigh_alike(const Kernel& kernel) {
  if (kernel.graph.outputs.size() > 1) return false;
  const TilePlace last{kernel.grid.planes - 1, kernel.grid.rows - 1, kernel.grid.columns - 1};
  const Kernel::Phase& phase = kernel.phases[0];
  if (phase[0].tiles.box({})->planes() != phase[0].tiles.box(last)->planes()) return false;
  return kernel.walk.seats() == 1 ||
         phase[0].tiles.box({})->elements() == phase[0].tiles.box(last)->elements();
}

}  // namespace

TileWeights::TileWeights(const Kernel& kernel, const LoopNest& nest, bool by_length,
                         Estimator& estimator)
    : kernel_(kernel),
      estimator_(estimator),
      are_alike_(nest.tiles_repeat && tiles_weigh_alike(kernel)),
      size_tells_all_(nest.tiles_repeat && kernel.graph.outputs.size() == 1),
      looks_at_first_step_(!nest.tiles_repeat && !by_length),
      builder_(kernel, std::nullopt, false) {}

double TileWeights::of(int seat, std::size_t phase, std::int64_t from, std::int64_t to) {
  if (are_alike_) return static_cast<double>(to - from);
  double weight = 0;
  for (std::int64_t wave = from; wave < to; ++wave)
    weight += at(phase, *kernel_.walk.position_for(seat, wave));
  return weight;
}

double TileWeights::at(std::size_t phase, std::int64_t position) {
  const TilePlace place = kernel_.walk.at(position);
  std::array<std::int64_t, 5> kind{};
  if (size_tells_all_) {
    const std::optional<Box> box = kernel_.phases[0][0].tiles.box(place);
    kind[1] = box ? box->elements().count() : 0;
  } else if ((kind[0] = builder_.enter_tile(kernel_.phases[phase], place)) > 0) {
    kind[1] = builder_.tile_elements().count();
  }
  if (kind[0] + kind[1] == 0) return 0;
  if (looks_at_first_step_) {
    builder_.forget_step_before();
    builder_.build(0, *probe_);
    kind[2] = probe_->step_space.scratchpad().count();
    kind[3] = std::ssize(probe_->loads) + std::ssize(probe_->computes);
    // A split's last part may end in a ragged step.
    builder_.build_loads(kind[0] - 1, *probe_);
    for (const TransferTask& load : probe_->loads) kind[4] += load.useful.count();
  }
  const auto [known, is_new] = known_.try_emplace(kind);
  if (is_new)
    known->second = estimator_.tile_cycles(kernel_, kernel_.phases[phase], place).count() + 1;
  return known->second;
}

}  // namespace tilesim

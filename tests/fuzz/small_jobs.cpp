#include "tests/fuzz/small_jobs.h"

#include <cmath>
#include <stdexcept>

#include "sim/input/formats/config/resolve.h"

namespace tilesim::fuzz {
namespace {

constexpr double kMostSteps = 2000;
constexpr double kMostBursts = 20000;
constexpr double kMostRowsLookedUp = 200000;

constexpr std::string_view kChipWithEveryPart = R"(
extends: npu
cores: 4
chips: 4
link: {bandwidth: 100 GB/s, latency: 1 us}
interconnect: {multicast: 4}
compute: {resident_tiles: 4, sparsity: "2:4"}
dma: {decoder_bandwidth: 64 B/cycle}
memories:
  sram: {capacity: 64 KiB, bandwidth: 256 B/cycle}
  bank: {capacity: 16 KiB, shared_by: 2}
  flash: {capacity: 1 GiB, bandwidth: 1 GB/s, holds: weights}
)";

}  // namespace

void expect(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

Hardware hardware_for(const WorkloadSpec& spec) {
  static const Config contest = Config::load("contest");
  static const Hardware chip = resolve_hardware(Config::from_yaml(kChipWithEveryPart, "chip"), {});
  return spec.contest ? resolve_hardware(contest, spec.contest) : chip;
}

void check_if_small(const Workload& workload, const Schedule& schedule, const Hardware& hardware) {
  double steps = 0;
  for (std::size_t i = 0; i < schedule.subgraphs.size(); ++i)
    steps += most_steps(
        SubgraphPlan(workload, hardware, schedule.subgraphs[i], schedule.resident_in(i)));
  double rows = 0;
  for (const Op& op : workload.ops)
    rows += static_cast<double>(op.rule->rows_looked_up(workload[op.output].whole));
  if (steps > kMostSteps || steps * rows > kMostRowsLookedUp) return;
  const double cycles = check(workload, schedule, hardware).cycles().count();
  expect(std::isfinite(cycles) && cycles >= 0, "the cost is not a finite number");
}

Schedule op_by_op(const Workload& workload) {
  Schedule schedule;
  for (const OpId id : workload.order) {
    const Op& op = workload[id];
    const Box& whole = workload[op.output].whole;
    const Granularity third{whole.columns() / 3 + 1, whole.rows() / 3 + 1, op.reduction / 3 + 1};
    if (!op.is_free) schedule.subgraphs.push_back({{id}, third});
  }
  return schedule;
}

void cost_op_by_op(const WorkloadSpec& spec, const Hardware& hardware) {
  if (std::ssize(spec.ops) > kMostNodes) return;
  const Workload workload = build_workload(spec, hardware.element_bytes, hardware.chips);
  check_if_small(workload, op_by_op(workload), hardware);
}

void serve_if_small(const TransferPattern& pattern, const DramDevice& device) {
  double bursts = 0;
  for (const TransferPattern::Stream& stream : pattern.streams) {
    bursts += static_cast<double>(stream.tiles()) * static_cast<double>(stream.rows) *
              static_cast<double>(ceil_div(stream.row.count(), device.burst_bytes));
  }
  if (bursts > kMostBursts) return;
  BankedTiming timing(device);
  pattern.for_each_tile([&](const Region& tile, Direction direction) {
    const double done = timing.serve(tile, direction, 0).done;
    expect(std::isfinite(done) && done > 0, "a transfer takes no finite time");
  });
}

}  // namespace tilesim::fuzz

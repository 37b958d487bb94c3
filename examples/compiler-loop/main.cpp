// A compiler's tile-size loop: cost every candidate, and simulate those that the roofline likes.
#include <tilesim/tilesim.h>

#include <algorithm>
#include <iostream>
#include <vector>

namespace {

constexpr const char* kLayer = R"(
tensors:
  x: {shape: [512, 1024], dtype: bf16}
  w: {shape: [1024, 1024], dtype: bf16}
ops:
  - {name: project, type: matmul, inputs: [x, w], output: h}
  - {name: act, type: relu, inputs: [h], output: y}
)";

struct Candidate {
  tilesim::Plan plan;
  double analytic;
};

std::vector<Candidate> valid_candidates(const tilesim::Simulator& simulator) {
  std::vector<Candidate> candidates;
  for (const int w : {128, 256, 512, 1024}) {
    for (const int h : {128, 256, 512}) {
      for (const int k : {32, 128, 1024}) {
        const tilesim::Plan fused{{{0, 1}, w, h, k}};
        if (const auto cycles = simulator.cost(fused)) candidates.push_back({fused, *cycles});
      }
    }
  }
  return candidates;
}

}  // namespace

int main() try {
  const auto simulator =
      tilesim::Simulator::from_text(kLayer, "npu", {"scratchpad.capacity=2 MiB"});
  std::vector<Candidate> candidates = valid_candidates(simulator);
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.analytic < b.analytic; });

  const Candidate* best = &candidates.front();
  double least = *simulator.simulate(best->plan).simulated_cycles;
  std::cout << "the roofline's first pick takes " << least << " cycles\n";
  for (const Candidate& candidate : candidates) {
    if (candidate.analytic > 1.1 * candidates.front().analytic) break;
    const double cycles = *simulator.simulate(candidate.plan).simulated_cycles;
    if (cycles < least) best = &candidate;
    least = std::min(least, cycles);
  }

  tilesim::SimulateOptions thorough;
  thorough.verify = thorough.explain = true;
  const tilesim::Evaluation result = simulator.simulate(best->plan, thorough);
  const tilesim::PlannedSubgraph& tile = best->plan.front();
  std::cout << "the best, " << tile.w << 'x' << tile.h << 'x' << tile.k << ", takes " << least
            << " cycles\n"
            << "its largest cost beyond the roofline is " << result.gap.front().cause << '\n';
  return *result.verified ? 0 : 1;
} catch (const tilesim::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

#include "sim/engine/run.h"

namespace tilesim {

SubgraphRun Run::total() const {
  Usage sum;
  for (const SubgraphRun& subgraph : subgraphs) {
    const Usage& usage = subgraph.usage;
    for (std::size_t unit = 0; unit < kUnitCount; ++unit) sum.busy[unit] += usage.busy[unit];
    sum.dram_read += usage.dram_read;
    sum.dram_written += usage.dram_written;
    sum.cache_hits += usage.cache_hits;
    sum.cache_misses += usage.cache_misses;
    sum.peak_scratchpad = std::max(sum.peak_scratchpad, usage.peak_scratchpad);
  }
  return {Cycles(0), cycles(), sum};
}

}  // namespace tilesim

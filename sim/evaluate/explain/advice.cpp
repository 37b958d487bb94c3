#include "sim/evaluate/explain/advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "sim/base/text.h"
#include "sim/evaluate/explain/equal_layers.h"
#include "sim/ir/hardware/unit_table.h"
#include "sim/ir/program/memory_of.h"

namespace tilesim {
namespace {

bool covers(const Granularity& tile, const Granularity& extent) {
  return tile.w >= extent.w && tile.h >= extent.h && tile.k >= extent.k;
}

// Whether the scratchpad could hold half as much again as it did.
bool has_room(const SubgraphInRun& in) {
  return in.run().usage.peak.scratchpad() / in.whole.hardware.scratchpad.capacity <= 2.0 / 3;
}

class Adviser {
 public:
  Adviser(Cause cause, const SubgraphInRun& subgraph_in_run)
      : cause_(cause),
        in_(subgraph_in_run),
        workload_(in_.whole.workload),
        hardware_(in_.whole.hardware) {
    if (static_cast<std::size_t>(cause) < kLossCount)
      culprit_ = subgraph_in_run.explanation().culprits[static_cast<std::size_t>(cause)];
  }

  std::string on_loss(Loss loss) const {
    switch (loss) {
      case Loss::kDramLatency:
        return on_latency("the DRAM");
      case Loss::kCacheLatency:
        return on_latency("the cache");
      case Loss::kMemoryLatency:
        return on_latency(memory_words());
      case Loss::kDmaLatency:
        return on_latency("the DMA");
      case Loss::kPartialBursts:
        return on_partial_bursts();
      case Loss::kRowMisses:
      case Loss::kBankGroups:
      case Loss::kChannelImbalance:
        return on_dram_pattern(loss);
      case Loss::kTurnaround:
        return "alternates between short reads and writes, and the DRAM's bus turns each time: use "
               "larger tiles";
      case Loss::kRefresh:
        return "waits while the DRAM refreshes, which takes a fixed share of its time: only less "
               "traffic lessens that, by larger tiles or by fusing";
      case Loss::kCacheMisses:
        return on_cache_misses();
      case Loss::kInterconnect:
        if (in_.whole.schedule.resident_in(in_.index).empty())
          return "uses a memory whose other banks lie across the interconnect: raise "
                 "interconnect.bandwidth";
        if (tensor() != nullptr && tensor()->is_given) {
          return fmt::format(
              "fetches {} from the cores over which it is pinned: raise interconnect.bandwidth",
              name(""));
        }
        return fmt::format(
            "fetches {} from the cores that made it: cut it and the subgraph before into the same "
            "bands of whole rows, or raise interconnect.bandwidth",
            name("retained tiles"));
      case Loss::kDmaIssue:
        return fmt::format("{}, and the DMA's cost for each {} outweighs the data: {}",
                           moves_in_runs(),
                           hardware_.dma.short_row_cost > Cycles(0) ? "descriptor, row or pixel"
                                                                    : "descriptor and row",
                           in_.cost().steps > hardware_.cores
                               ? "use larger tiles"
                               : "each core has one step at most, so fuse it with a neighbour");
      case Loss::kDmaLink:
        return "waits for the DMA's link, which is slower than the memory: raise dma.bandwidth and "
               "dma.store_bandwidth";
      case Loss::kDecoder:
        return fmt::format("waits for {} to be decoded: raise dma.decoder_bandwidth",
                           name("a compressed tensor"));
      case Loss::kScratchpadPort:
        return "waits for the scratchpad's ports: raise scratchpad.bandwidth";
      case Loss::kArrayFill:
        return on_array_fill();
      case Loss::kPadding:
        return on_padding();
      case Loss::kDrain:
        return "waits for each step's products to drain before it can refill the buffer: " +
               more_buffers(" or k");
      case Loss::kWriteOut:
        return "runs no product while a tile's accumulators are written out: raise "
               "compute.write_out";
      case Loss::kAccumulatorPort:
        return "waits for partial sums to move: raise compute.accumulator_bandwidth";
      case Loss::kThrottling:
        return hardware_.compute.interference > 0
                   ? "runs at the rate that the chip sustains, with any vector work beside its "
                     "products"
                   : "runs at the rate that the chip sustains, which no schedule changes";
      case Loss::kLinkLatency:
        return "waits for its data to go from chip to chip: use fewer chips or fewer "
               "collectives, or lower link.latency";
      case Loss::kLinkProtocol:
        return "is too small to use the link's full rate: gather more data into one collective, as "
               "with a larger batch";
      case Loss::kLaunch:
        if (in_.whole.schedule.subgraphs.size() == 1)
          return "waits for its launch, which no tile size can hide";
        return "waits for its launch: fuse it with a neighbour, so that there are fewer kernels";
    }
    return {};
  }

  std::string on_schedule() const {
    switch (cause_) {
      case Cause::kFillAndDrain:
        return "overlaps nothing with its first loads and its last tile: smaller tiles shorten "
               "those, as far as they add no traffic or array fill; `tilesim schedule` weighs the "
               "two";
      case Cause::kNoDoubleBuffering:
        return hardware_.sequencer.buffers == 1
                   ? "has one buffer, so loads and compute take turns: set dma.buffers to 2"
                   : "has no room for the next step beside this one, so loads and compute take "
                     "turns: use smaller tiles, or raise scratchpad.capacity";
      case Cause::kUnevenSteps:
        return "has steps that are heavy in traffic and others heavy in compute, too far apart to "
               "overlap: " +
               more_buffers("");
      case Cause::kSerialUnits:
        if (in_.subgraph().style.take_turns)
          return "has `take_turns`, so its products wait for its vector work: let the two overlap";
        return "runs pointwise ops and products that wait for each other: raise vector.lanes";
      case Cause::kCacheContention:
      case Cause::kDramContention:
      case Cause::kMemoryContention:
        return fmt::format(
            "has cores that queue behind each other at {}: use smaller steps, so that each "
            "turn is shorter, or a faster memory",
            cause_ == Cause::kMemoryContention ? memory_words()
            : cause_ == Cause::kDramContention ? "the DRAM"
                                               : "the cache");
      case Cause::kFetchAhead:
        return "waits while an input is fetched ahead, for it or for a later layer: start that "
               "fetch earlier with `fetch_from`, or use a faster memory";
      case Cause::kWriteBacks:
        return on_write_backs();
      default:
        return on_imbalance();
    }
  }

 private:
  // The managed one that it uses most.
  std::string memory_words() const {
    Unit busiest = Unit::kFirstManagedMemory;
    for (std::size_t index = 0; index < hardware_.managed.size(); ++index) {
      const Unit unit = unit_of(managed_memory(index));
      if (in_.run().usage[unit] > in_.run().usage[busiest]) busiest = unit;
    }
    return row_of(busiest, hardware_).words;
  }

  const Tensor* tensor() const {
    return culprit_.id < 0 || culprit_.is_op ? nullptr : &workload_.tensors[culprit_.id];
  }

  std::string name(const char* otherwise) const {
    if (culprit_.id < 0) return otherwise;
    if (culprit_.is_op && OpId{culprit_.id} == main_op_of(workload_, in_.subgraph()))
      return otherwise;
    if (in_.stands_for_many) return culprit_.is_op ? otherwise : role();
    return culprit_.is_op ? workload_.label(static_cast<OpId>(culprit_.id))
                          : workload_.label(static_cast<TensorId>(culprit_.id));
  }

  std::string role() const {
    if (culprit_.direction == Direction::kWrite) return "its result";
    const Op& main = workload_[main_op_of(workload_, in_.subgraph())];
    const auto place = std::ranges::find(main.inputs, TensorId{culprit_.id}) - main.inputs.begin();
    if (place > 1 || place == std::ssize(main.inputs)) return "an operand";
    return place == 0 ? "its first operand" : "its second operand";
  }

  // More steps in flight, or longer ones, need more of the scratchpad.
  std::string more_buffers(const std::string& otherwise) const {
    const std::string remedy =
        in_.whole.schedule.version() > 1 ? "raise its `buffers`" : "raise dma.buffers";
    if (has_room(in_)) return remedy + otherwise;
    return remedy +
           ", and since the scratchpad is nearly full, lower k or raise scratchpad.capacity";
  }

  std::string moves_in_runs() const {
    return fmt::format("{} {} in {}-byte runs",
                       culprit_.direction == Direction::kRead ? "reads" : "writes",
                       name("its tensors"), with_commas(culprit_.run.count()));
  }

  std::string lengthen_runs(std::string_view target = "") const {
    const Tensor* const moved = tensor();
    if (moved != nullptr && moved->tiling &&
        moved->bytes(Elements(moved->tiling->columns)) == culprit_.run) {
      return fmt::format("widen its storage tiling{}", target);
    }
    const bool by_columns = moved != nullptr && moved->layout.column_major;
    const bool has_choice =
        moved != nullptr && !workload_.is_numbered && !moved->is_image &&
        workload_[main_op_of(workload_, in_.subgraph())].rule->table_rows() == 0;
    return fmt::format("make its slices {}{}{}", by_columns ? "taller" : "wider", target,
                       has_choice
                           ? fmt::format(", or store it {}-major if they are long the other way",
                                         by_columns ? "row" : "column")
                           : "");
  }

  std::string on_latency(std::string_view source) const {
    const Gap& gap = in_.explanation().gap;
    if (gap.at_edges[cause_] * 2 > gap.causes[cause_]) {
      return fmt::format("waits out the latency of {} at its start and its end{}", source,
                         in_.traffic.largest_intermediate
                             ? ": fuse it with a neighbour, so that there are fewer subgraphs"
                             : ", which no tile size can hide");
    }
    return fmt::format("has steps too short to hide the latency of {} with {}: {}", source,
                       counted(in_.cost().buffers, "buffer"),
                       more_buffers(", or use larger tiles or a larger k"));
  }

  // Whether addresses move on to the next of these before they move along a row.
  bool interleaves(AddressField field) const {
    const std::vector<AddressField>& mapping = hardware_.dram.device->mapping;
    return std::ranges::find(mapping, field) < std::ranges::find(mapping, AddressField::kColumn);
  }

  std::string on_dram_pattern(Loss loss) const {
    if (loss == Loss::kBankGroups && !interleaves(AddressField::kBankGroup)) {
      return fmt::format(
          "{}, and they fall in one bank group after another: put bank_group low in dram.mapping",
          moves_in_runs());
    }
    if (loss == Loss::kChannelImbalance && !interleaves(AddressField::kChannel)) {
      return fmt::format(
          "{}, which reach only some of the DRAM's channels at a time: put channel low in "
          "dram.mapping",
          moves_in_runs());
    }
    const char* const effect =
        loss == Loss::kRowMisses    ? "the DRAM opens a row for only a few bursts"
        : loss == Loss::kBankGroups ? "bursts in a row go to one bank group"
                                    : "only some of the DRAM's channels work at a time";
    if (culprit_.run > Bytes(0) && culprit_.run < Bytes(hardware_.dram.device->page_bytes))
      return fmt::format("{}, so {}: {}", moves_in_runs(), effect, lengthen_runs());
    return fmt::format(
        "has transfers that take turns at the DRAM, so at times {}: its runs are long already, so "
        "only less traffic lessens that",
        effect);
  }

  std::string on_cache_misses() const {
    if (in_.traffic.refetched * 2 <= in_.traffic.missed) {
      return fmt::format(
          "fetches {} of earlier results from DRAM, after they have left the cache: fuse it with "
          "the layers that make them, or raise cache.capacity",
          readable(in_.traffic.missed - in_.traffic.refetched));
    }
    return fmt::format(
        "fetches {} from DRAM for {} of operands, since it reads lines again after they have left "
        "the cache: use larger tiles or a grouped order, or raise cache.capacity",
        readable(in_.run().usage.dram_read), readable(in_.traffic.in_memory));
  }

  std::string on_write_backs() const {
    const Bytes stored = in_.cost().stored.bytes;
    const Bytes written = in_.traffic.written_back;
    const bool splits = in_.cost().split > 1;
    return fmt::format(
        "stores {} that only other kernels need{}, and the cache writes {} of that to DRAM to make "
        "room: {}, or raise cache.capacity",
        readable(stored), splits ? ", with the partial sums of its split" : "",
        written >= stored ? "all" : readable(written),
        splits ? "lower its `split`" : "fuse it with its readers");
  }

  std::string on_partial_bursts() const {
    if (!hardware_.dram.device || tensor() == nullptr)
      return "loads whole packs of a packed tensor and uses only a part: make k a multiple of "
             "pack_k";
    const Bytes burst(hardware_.dram.device->burst_bytes);
    const auto elements = static_cast<std::int64_t>(static_cast<double>(burst.count()) * 8 /
                                                    tensor()->bits_in_memory());
    if (culprit_.run >= burst) {
      return fmt::format(
          "{} that start or end inside a {}-byte burst: make its tile sizes and its pitch "
          "multiples of {} elements",
          moves_in_runs(), burst.count(), elements);
    }
    return fmt::format("{}, so {:.0f}% of each {}-byte burst is wasted: {}", moves_in_runs(),
                       100 * (1 - culprit_.run / burst), burst.count(),
                       lengthen_runs(fmt::format(", to {} elements", elements)));
  }

  // The culprit's whole product, in the order of a granularity.
  std::optional<Granularity> product_extent() const {
    if (culprit_.id < 0 || !culprit_.is_op || !workload_.ops[culprit_.id].is_product())
      return std::nullopt;
    const Op& op = workload_.ops[culprit_.id];
    const Product product =
        op.rule->work(workload_[op.output].whole, op.rule->whole_reduction()).product;
    return Granularity{product.n, product.m, product.k};
  }

  std::string on_array_fill() const {
    constexpr std::array kStreamed{std::pair("k", &Granularity::k), std::pair("h", &Granularity::h),
                                   std::pair("w", &Granularity::w)};
    const SystolicParameters& array = hardware_.compute.systolic;
    const auto [axis, size] = kStreamed[static_cast<std::size_t>(array.dataflow)];
    const Granularity& tile = in_.subgraph().granularity;
    const Granularity extent = product_extent().value_or(Granularity{});
    const std::string fault =
        fmt::format("streams too little of {} through the {}x{} array for each fill",
                    name("its products"), array.rows, array.columns);
    const char* overlap =
        array.overlap_folds ? "" : "; compute.overlap_folds pays for the fill once a step";
    if (tile.*size < extent.*size)
      return fmt::format("{}: raise {}, up to {}{}", fault, axis, extent.*size, overlap);
    // A stream shorter than the array waits for the next weights in every fold, however many a step
    // has.
    if (array.overlap_folds && extent.*size >= array.rows && !covers(tile, extent)) {
      return fault + ", which it pays once a step: use larger tiles or a larger k";
    }
    return fmt::format("{}: the product is only {} long in {}, so no tile size mends that{}", fault,
                       extent.*size, axis, overlap);
  }

  std::string on_padding() const {
    const Granularity& tile = in_.subgraph().granularity;
    const std::optional<Granularity> extent = product_extent();
    if (extent && covers(tile, *extent)) {
      return fmt::format("pads {}: {}x{}x{} (M x N x K) does not fill the unit at any tile size",
                         name("its product"), extent->h, extent->w, extent->k);
    }
    return fmt::format(
        "pads {} to fill the unit at a granularity of {}x{}x{}: where the op is large enough, "
        "choose multiples of the unit's size that divide it",
        name("its tiles"), tile.w, tile.h, tile.k);
  }

  std::string on_imbalance() const {
    const std::int64_t tiles = in_.explanation().tiles;
    if (const Cluster& cluster = in_.cost().cluster; cluster.size() > 1) {
      return fmt::format(
          "deals {} to {} cores in clusters of {} x {}, and some cores wait for others: choose "
          "tiles and a cluster that give each core the same work",
          counted(tiles, "tile"), hardware_.cores, cluster.h, cluster.w);
    }
    if (tiles % hardware_.cores == 0)
      return "has cores that finish well before others: choose tile sizes that divide its tensors";
    if (tiles < hardware_.cores) {
      return fmt::format("has only {} for {} cores: use smaller tiles{}", counted(tiles, "tile"),
                         hardware_.cores,
                         in_.cost().steps > tiles ? ", or `split` its reduction" : "");
    }
    return fmt::format(
        "deals {} to {} cores, so {} of them idle in the last wave: choose "
        "tiles whose number is a multiple of {}",
        counted(tiles, "tile"), hardware_.cores, hardware_.cores - tiles % hardware_.cores,
        hardware_.cores);
  }

  Cause cause_;
  const SubgraphInRun& in_;
  const Workload& workload_;
  const Hardware& hardware_;
  Culprit culprit_;
};

}  // namespace

std::string advice_on_reloads(const SubgraphInRun& subgraph_in_run) {
  return fmt::format(
      "loads {} for {} of operands, since its tiles read the same data again: {}",
      readable(subgraph_in_run.cost().loaded.bytes), readable(subgraph_in_run.traffic.operands),
      has_room(subgraph_in_run) ? "use larger tiles"
                                : "trade k for a larger w and h, or raise scratchpad.capacity");
}

std::string advice_on_intermediates(const SubgraphInRun& subgraph_in_run) {
  const Workload& workload = subgraph_in_run.whole.workload;
  const Hardware& hardware = subgraph_in_run.whole.hardware;
  const Tensor& tensor =
      workload[subgraph_in_run.traffic.largest_intermediate.value_or(TensorId{})];
  const OpId producer = tensor.producer.value_or(OpId{});
  const auto is_own = [&](OpId op) {
    return std::ranges::count(subgraph_in_run.subgraph().ops, op) > 0;
  };
  const bool makes_it = is_own(producer);
  const auto reader = std::ranges::find_if_not(tensor.consumers, is_own);
  OpId other = makes_it && reader != tensor.consumers.end() ? *reader : producer;
  while (workload[other].is_free && !workload[workload[other].output].consumers.empty())
    other = workload[workload[other].output].consumers[0];
  const Bytes size = tensor.bytes(tensor.whole.elements());
  const MemoryId memory = memory_of(tensor, subgraph_in_run.whole.schedule.placement(), hardware);
  const bool is_cached =
      memory == MemoryId::kDram && hardware.cache && size < hardware.cache->capacity;
  return fmt::format("{} {} {} {} through {}: fuse the two{}", makes_it ? "hands" : "takes",
                     readable(size), makes_it ? "to the following" : "from the preceding",
                     workload[other].type,
                     row_of(is_cached ? Unit::kCache : unit_of(memory), hardware).words,
                     size / hardware.scratchpad.capacity < 0.5 ? ", or retain that tensor" : "");
}

std::string advice(Cause cause, const SubgraphInRun& subgraph_in_run) {
  const Adviser adviser(cause, subgraph_in_run);
  return static_cast<std::size_t>(cause) < kLossCount ? adviser.on_loss(static_cast<Loss>(cause))
                                                      : adviser.on_schedule();
}

}  // namespace tilesim

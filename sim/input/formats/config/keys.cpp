// Every key of a hardware config but the prices, in one row: its path, its type and member, what
// holds without it, its help, and the compute models that it bears on if not all. scripts/reference
// makes schemas/config.json and the tables of docs/config.md from these.
#include "sim/input/formats/config/keys.h"

#include <algorithm>

#include "sim/input/formats/config/key_row.h"

namespace tilesim {
namespace {

constexpr std::array<std::string_view, 1> kCostOnly{"cost"}, kSystolicOnly{"systolic"};
// A base cost already says how long an op's arithmetic takes.
constexpr std::array<std::string_view, 2> kTimed{"systolic", "mma"};

KeyRows under(std::string_view heading, KeyRows rows) {
  for (KeyRow& row : rows) row.heading = heading;
  return rows;
}

KeyRows chip_keys(Hardware& hardware) {
  return {
      {"clock", a_clock(hardware.clock_hz), "1 GHz", "the cores' clock"},
      {"element_bytes", a_count(hardware.element_bytes, limits::kElementBytes), "2",
       "the size of an element, where the workload names no dtype"},
      {"cores", a_count(hardware.cores, limits::kCores), "1",
       "each has its own DMA, scratchpad and compute unit"},
      {"interconnect.bandwidth", a_bandwidth(hardware.interconnect.bandwidth), "unlimited",
       "of the link, shared by all cores, over which one fetches what another retained"},
      {"interconnect.latency", a_time(hardware.interconnect.latency), "0 cycles", "of that link"},
      {"interconnect.multicast", a_count(hardware.multicast, limits::kCores), "1",
       "the most cores that one load may feed, in a [cluster](execution-model.md#clusters)"},
      {"interconnect.cluster_cores", a_count(hardware.cluster_cores, limits::kCores), "4096",
       "the most cores in one cluster"},
      {"analytic.k_scaling", one_of(hardware.k_scaling, {"op", "native"}), "op",
       "whether the `cost` model charges a step of a split matmul as its share of the `op`'s "
       "reduction, or of the `native` one",
       kCostOnly},
  };
}

KeyRows dma_keys(Hardware& hardware) {
  DmaParameters& dma = hardware.dma;
  SequencerParameters& sequencer = hardware.sequencer;
  return {
      {"scratchpad.capacity", a_size(hardware.scratchpad.capacity), kRequired, "of one core"},
      {"scratchpad.bandwidth", a_bandwidth(hardware.scratchpad.bandwidth), "unlimited",
       "of each of its two ports: the DMA's and the compute unit's"},
      {"weight_buffer.capacity", a_size(hardware.weight_capacity), kOptional,
       "of a [separate buffer](execution-model.md#separate-buffers) for the second operands of "
       "products; none if 0 or left out"},
      {"weight_buffer.bandwidth", a_bandwidth(hardware.compute.weight_bandwidth), kOptional,
       "at which the matrix unit reads it; unlimited if left out"},
      {"dma.buffers", a_count(sequencer.buffers, limits::kBuffers), "2",
       "how many steps' slices may be resident; 1 overlaps nothing"},
      {"dma.output_buffers", a_count(sequencer.output_buffers, limits::kBuffers), "64",
       "how many output tiles may be resident, as far as space allows"},
      {"dma.overlap", one_of(sequencer.lockstep, {"pipelined", "lockstep"}), "pipelined",
       "`lockstep` starts a step's transfers and compute together, and waits for both"},
      {"dma.descriptor_cost", a_time(dma.descriptor_cost), "0 cycles",
       "time for which each slice or output tile occupies the engine before it moves"},
      {"dma.row_cost", a_time(dma.row_cost), "0 cycles",
       "the least time that each contiguous run takes of the engine"},
      {"dma.short_row_cost", a_time(dma.short_row_cost), "0 cycles",
       "the least time that each row on chip takes of it, if the row does not fill the array's "
       "columns. An image's rows there are its pixels",
       kSystolicOnly},
      {"dma.bandwidth", a_bandwidth(dma.bandwidth), "unlimited",
       "of the link between one core and memory"},
      {"dma.store_bandwidth", a_bandwidth(dma.store_bandwidth), same_as("dma.bandwidth"),
       "the same for stores"},
      {"dma.decoder_bandwidth", a_bandwidth(dma.decoder_bandwidth), "unlimited",
       "the decoded bytes that it makes of a [compressed tensor](formats.md#sparse-and-compressed-"
       "weights), or takes to encode one"},
      {"dma.latency", a_time(dma.latency), "0 cycles",
       "added to each transfer; it occupies nothing"},
  };
}

KeyRows compute_model_keys(ConfigValues& values) {
  Hardware& hardware = values.hardware;
  SystolicParameters& systolic = hardware.compute.systolic;
  return KeyRows{
             {"compute.model", one_of(hardware.compute.model, {"cost", "systolic", "mma"}), "cost",
              "`cost` takes the workload's base costs; `systolic` and `mma` work the time out"}} +
         of_model("cost", {{"compute.native", a_native_tile(hardware.native), kRequired,
                            "the tile that a base cost is for, as `[width, height]`"}}) +
         of_model(
             "systolic",
             {{"compute.rows", a_count(systolic.rows, limits::kUnitSide), kRequired,
               "the array's rows"},
              {"compute.cols", a_count(systolic.columns, limits::kUnitSide), kRequired,
               "the array's columns"},
              {"compute.dataflow", one_of(systolic.dataflow, {"os", "ws", "is"}), "ws",
               "what stays in the array: `os` outputs, `ws` weights, `is` inputs"},
              {"compute.overlap_folds", a_flag(systolic.overlap_folds), "false",
               "whether a fold is shifted in while the one before streams"},
              {"compute.overlap_products", a_flag(systolic.overlap_products), "false",
               "with `overlap_folds`, whether folds also overlap from one product to the next"}}) +
         of_model("mma", {{"compute.tiles", a_tile_list(hardware.instruction_tiles), kRequired,
                           "the instruction tiles, each `[m, n, k]`"},
                          {"compute.macs_per_cycle", a_number(hardware.compute.macs_per_cycle),
                           kRequired, "the peak rate"}});
}

KeyRows matrix_unit_keys(ConfigValues& values) {
  Hardware& hardware = values.hardware;
  ComputeParameters& compute = hardware.compute;
  return {
      {"compute.drain", a_time(compute.drain), "0 cycles",
       "from a step's last product until its result is ready and its buffer free; the next step "
       "may start meanwhile"},
      {"compute.write_out", a_bandwidth(compute.write_out), "unlimited",
       "the rate at which a finished tile is written to the scratchpad; no product runs meanwhile. "
       "A tile with no product has no write-out"},
      {"compute.write_out_panel", a_size(hardware.write_out_panel), kOptional,
       "if stated, a tile is written out in panels whose rows are so long, and its store takes a "
       "descriptor for each"},
      {"compute.overlap_write_out", a_flag(compute.overlap_write_out), "false",
       "whether the vector unit writes a tile out, while the next tile's products run"},
      {"compute.edge_tiles", one_of(hardware.full_edge_tiles, {"clipped", "full"}), "clipped",
       "`full` fills an edge tile with zeros, up to 65,536 a side, so that its loads take the "
       "link, and its work the units, as long as any other's"},
      {"compute.tile_multiples", a_tile(hardware.tile_multiples), kOptional,
       "what a tile's `[h, w, k]` have to be multiples of, unless they are a whole axis. Any other "
       "tile is [padded](execution-model.md#tiles-that-can-be-built)",
       kTimed},
      {"compute.accumulators", one_of(values.accumulators, {"scratchpad", "registers", "buffer"}),
       "scratchpad",
       "with `registers` they take no scratchpad, and an output tile takes it only once it is "
       "finished. With `buffer` it is stored straight from them. Stating `scratchpad` drops an "
       "inherited `accumulator_capacity`"},
      {"compute.accumulator_capacity", a_size_or_unlimited(hardware.accumulator_capacity),
       kOptional,
       "of a separate accumulator memory or register file; unlimited if left out. It holds a "
       "tile's sums and attention's scores, which then take no scratchpad"},
      {"compute.accumulator_bandwidth", a_bandwidth(compute.accumulator_bandwidth), "unlimited",
       "at which partial sums are read and written", kTimed},
      {"compute.im2col", a_flag(hardware.convolutions.im2col), "true",
       "whether several taps of a convolution's window may share a fold", kTimed},
      {"compute.pack_groups", a_flag(hardware.convolutions.packs_groups), "true",
       "whether several [groups of a "
       "convolution](execution-model.md#depthwise-and-grouped-convolutions) may share a fold",
       kTimed},
      {"compute.shortest_line", a_count(hardware.convolutions.shortest_line, limits::kUnitSide),
       "1",
       "the fewest pixels that a [line of a convolution's tile](execution-model.md#short-lines) "
       "counts as",
       kTimed},
      {"compute.lines", one_of(hardware.convolutions.lines_run_down, {"across", "down"}), "across",
       "the way in which those lines run through the image", kTimed},
      {"compute.resident_tiles",
       a_count(values.hardware.sequencer.resident_tiles, limits::kResidentTiles), "1",
       "the most tiles that a core [interleaves](execution-model.md#resident-tiles)"},
      {"compute.arrays", a_count(values.arrays, limits::kCores), "1",
       "matrix units in a core. They share out a product's folds, and multiply the peak", kTimed},
      {"compute.sparsity", one_of(compute.sparsity, {"none", "2:4", "any"}), "none",
       "the [N:M patterns](formats.md#sparse-and-compressed-weights) whose zeros the matrix unit "
       "skips, so that a product runs M/N times as fast",
       kTimed},
      {"compute.sustained_share", a_share(compute.sustained_share), "1",
       "the share of its peak at which the matrix unit does useful work, as under a power limit. "
       "Padding is not slowed",
       kTimed},
  };
}

KeyRows dtype_keys(Hardware& hardware) {
  KeyRows rows{{"compute.dtypes", a_dtype_list(hardware.matrix_dtypes), kOptional,
                "[those that the matrix unit has](#dtypes); all if left out", kTimed}};
  for (std::size_t type = 0; type < kMatrixDTypes; ++type) {
    const std::string_view name = kElementTypeNames[type];
    rows.push_back(
        {fmt::format("compute.dtype_rates.{}", name), a_number(hardware.compute.dtype_rates[type]),
         "1", fmt::format("the rate of a product that runs in {}, as a multiple of the peak", name),
         kTimed});
  }
  return rows;
}

KeyRows vector_keys(Hardware& hardware) {
  VectorCosts& costs = hardware.compute.vector_costs;
  return {
      {"vector.lanes", a_count(hardware.compute.lanes, limits::kUnitSide), "128",
       "pointwise operations a cycle, unless the model is `cost`", kTimed},
      {"vector.convolutions", a_flag(hardware.convolutions.on_vector_unit), "true",
       "whether the vector unit can run depthwise and grouped convolutions", kTimed},
      {"vector.products", a_flag(hardware.vector_runs_products), "true",
       "whether it runs the products that are too wide for the matrix unit. If not, they are "
       "refused",
       kTimed},
      {"vector.ops_per_mac", a_count(hardware.vector_ops_per_mac, limits::kUnitSide), "1",
       "simple operations for each multiply-add of such a product; four times as many in 64 bits",
       kTimed},
      {"vector.costs.add", a_number(costs.add), "1",
       "cycles of one lane for an addition, or any other simple operation", kTimed},
      {"vector.costs.divide", a_number(costs.divide), "1",
       "for a division or a root. A sigmoid, a tanh, SiLU or GELU pays what this exceeds `add` by, "
       "on top of `exp`",
       kTimed},
      {"vector.costs.exp", a_number(costs.exp), "1",
       "for an exponential, or any other transcendental function, such as GELU", kTimed},
      {"vector.costs.reduce", a_number(costs.reduce), same_as("vector.costs.add"),
       "for an element of a sum or a maximum, which crosses lanes", kTimed},
      {"vector.interference", a_number(hardware.compute.interference, 0, 1), "0",
       "the share of its time for which vector work holds up the products that it runs beside, as "
       "where both need the same issue slots",
       kTimed},
  };
}

KeyRows launch_keys(LaunchCosts& launch) {
  return {
      {"launch.cost", a_time(launch.matrix), "0 cycles",
       "from the end of one subgraph until the cores start on the next"},
      {"launch.vector_cost", a_time(launch.vector), same_as("launch.cost"),
       "the same for a subgraph with no product"},
      {"launch.split_cost", a_time(launch.split), "0 cycles",
       "added for a subgraph with a `split`, where a second kernel merges the partial results"},
  };
}

KeyRows library_keys(Library& library) {
  const std::vector<std::string_view> menus{"multiples", "powers_of_two"};
  const auto elements = [](std::int64_t& member) { return a_count(member, limits::kExtent); };
  return {
      {"library.whole_ops", a_flag(library.keeps_ops_whole), "false",
       "whether an op that fits in one step stays whole, though tiles would overlap its loads"},
      {"library.smallest_tile", a_tile(library.smallest_tile), kOptional,
       "of a product, as `[h, w, k]`; the matrix unit's if left out"},
      {"library.tile_sides", one_of(library.has_few_sides, menus), "multiples",
       "of that, which a product's `h` and `w` may be, beside a whole axis"},
      {"library.tile_depths", one_of(library.has_few_depths, menus), "multiples",
       "the same for `k`"},
      {"library.cluster_side", a_count(library.cluster_side, limits::kCores), kOptional,
       "the most tiles along a side of a cluster; as many as the chip can feed if left out"},
      {"library.attention_tiles", a_tile_list(library.attention_tiles), kOptional,
       "if stated, fused attention of many queries has only these tiles, each `[queries, head "
       "size, keys]`. It takes the narrowest that holds its heads"},
      {"library.attention_launch_cost", a_time(library.attention_launch), kOptional,
       "until fused attention starts to load. What this exceeds `launch.cost` by is written as "
       "`setup_cycles`"},
      {"library.elements_per_step.norm", elements(library.norm_step), kOptional,
       "if stated, a norm takes so many elements at a time, with one buffer and two resident "
       "tiles"},
      {"library.elements_per_step.gated_activation", elements(library.gated_activation_step),
       kOptional, "the same for SiLU or GELU times a second tensor"},
      {"library.elements_per_step.cache_write", elements(library.cache_write_step), kOptional,
       "if stated, [timed](calibration.md#how-a-row-was-timed) causal and decode attention first "
       "copies its new keys and values to a cache, in the same way"},
      {"library.between_passes", a_time(library.between_passes), kOptional,
       "what a serving engine takes from a language model's logits to the start of its next pass. "
       "It counts in [that model's answer](llm.md#the-answer) alone"},
      {"library.one_shot_all_reduce", a_size(library.all_reduce.one_shot), kOptional,
       "a language model's all-reduce takes [one shot](chips.md#a-serving-engines-all-reduce) if a "
       "chip then reads at most this much of the others"},
      {"library.two_shot_all_reduce", a_size(library.all_reduce.two_shot), kOptional,
       "and otherwise two, if its operand is at most this large"},
  };
}

KeyRows cache_keys(CacheParameters& cache) {
  return {
      {"cache.capacity", a_size(cache.capacity), kRequired,
       "of the cache that all cores share; 0 leaves it out"},
      {"cache.line", a_size(cache.line), "64 B",
       "the piece in which data is fetched and held; a power of two"},
      {"cache.bandwidth", a_bandwidth(cache.link.bandwidth), kRequired,
       "of loads and stores together"},
      {"cache.latency", a_time(cache.link.latency), "0 cycles",
       "added to each access, hit or miss; it occupies nothing"},
      {"cache.streams", a_count(cache.streams, limits::kCores), "1",
       "how many cores' accesses it interleaves when it is fully busy"},
      {"cache.replacement", one_of(cache.replacement, {"lru", "fifo"}), "lru",
       "what leaves first: `lru` the least recently used lines, `fifo` the oldest"},
      {"cache.start", one_of(cache.starts_warm, {"cold", "warm"}), "cold",
       "`warm` starts with the inputs in the cache, as far as they fit"},
  };
}

KeyRows dram_keys(ConfigValues& values) {
  DramParameters& dram = values.hardware.dram;
  return KeyRows{
             {"dram.model", one_of(values.has_banked_dram, {"flat", "banked"}), "flat",
              "`flat` is one bus, which reads and writes take in order of arrival; `banked` is a "
              "[real device](memory.md)"},
             {"dram.latency", a_time(dram.latency), "0 cycles",
              "added to each access; it occupies nothing"},
             {"dram.capacity", a_size(values.hardware.dram_capacity), kOptional,
              "the size of one chip's memory; a banked DRAM's own if left out. It only decides "
              "whether a workload is said to fit"}} +
         of_model("flat",
                  {{"dram.bandwidth", a_bandwidth(dram.bandwidth), kRequired,
                    "of loads and stores together"},
                   {"dram.sustained_share", a_share(values.hardware.dram_share), "1",
                    "the share of that which it sustains. Results take what is left as its peak"},
                   {"dram.streams", a_count(dram.streams, limits::kCores), "1",
                    "how many cores' accesses it interleaves when it is fully busy; see "
                    "[latency under load](memory.md#latency-under-load)"}});
}

KeyRows dram_device_keys(ConfigValues& values) {
  DramDevice& device = values.dram_device;
  return {
      {"dram.clock", a_clock(values.dram_clock_hz), kRequired, "the memory's clock"},
      {"dram.channels", a_count(device.channels, limits::kExtent), kRequired,
       "independent channels"},
      {"dram.ranks", a_count(device.ranks, limits::kExtent), "1", "of a channel"},
      {"dram.bank_groups", a_count(device.bank_groups, limits::kExtent), kRequired, "of a rank"},
      {"dram.banks_per_group", a_count(device.banks_per_group, limits::kExtent), kRequired,
       "banks of a group"},
      {"dram.rows", a_count(device.rows, limits::kExtent), kRequired,
       "of a bank; addresses past the capacity wrap"},
      {"dram.page_bytes", a_count(device.page_bytes, limits::kExtent), kRequired, "of a row"},
      {"dram.burst_bytes", a_count(device.burst_bytes, limits::kExtent), kRequired,
       "a partly used burst costs a whole one"},
      {"dram.burst_cycles", a_count(device.burst_cycles, limits::kExtent), kRequired,
       "memory clocks for which a burst takes the bus"},
      {"dram.mapping", an_address_mapping(device.mapping), kRequired,
       "`channel`, `rank`, `bank_group`, `bank`, `row` and `column`, from the lowest address bit "
       "above the burst; a field of size one may be left out"},
      {"dram.read_queue", a_count(device.read_queue, limits::kExtent), "32",
       "the look-ahead over reads, in bursts for each channel"},
      {"dram.write_buffer", a_count(device.write_buffer, limits::kExtent), "32",
       "the same for writes"},
      {"dram.bank_queue", a_count(device.bank_queue, limits::kExtent), "8",
       "the same for each bank"},
  };
}

KeyRows dram_timing_keys(DramDevice::Timing& timing) {
  constexpr std::int64_t kLongest = 10'000'000;
  const auto clocks = [](std::int64_t& member) { return a_count(member, kLongest, 0); };
  return {
      {"dram.timing.cl", clocks(timing.cl), kRequired, "memory clocks from a read to its data"},
      {"dram.timing.cwl", clocks(timing.cwl), kRequired, "memory clocks from a write to its data"},
      {"dram.timing.rcd", clocks(timing.rcd), kRequired,
       "memory clocks from opening a row to using it"},
      {"dram.timing.rp", clocks(timing.rp), kRequired,
       "memory clocks from closing a row to opening another"},
      {"dram.timing.ras", clocks(timing.ras), kRequired,
       "memory clocks from opening a row to closing it"},
      {"dram.timing.rrd_s", clocks(timing.rrd_s), kRequired,
       "memory clocks between two activations in different bank groups"},
      {"dram.timing.rrd_l", clocks(timing.rrd_l), kRequired,
       "memory clocks between two activations in one bank group"},
      {"dram.timing.faw", clocks(timing.faw), kRequired,
       "memory clocks of the window that holds at most four activations"},
      {"dram.timing.ccd_s", clocks(timing.ccd_s), kRequired,
       "memory clocks between two bursts in different bank groups"},
      {"dram.timing.ccd_l", clocks(timing.ccd_l), kRequired,
       "memory clocks between two bursts in one bank group"},
      {"dram.timing.wtr_s", clocks(timing.wtr_s), kRequired,
       "memory clocks from a write's data to a read in another bank group"},
      {"dram.timing.wtr_l", clocks(timing.wtr_l), kRequired,
       "memory clocks from a write's data to a read in the same bank group"},
      {"dram.timing.wr", clocks(timing.wr), kRequired,
       "memory clocks from a write's data to closing its row"},
      {"dram.timing.rtp", clocks(timing.rtp), kRequired,
       "memory clocks from a read to closing its row"},
      {"dram.timing.rtrs", clocks(timing.rtrs), kRequired,
       "memory clocks of the bus's pause between ranks, and from a read to a write"},
      {"dram.timing.rfc", clocks(timing.rfc), kRequired, "memory clocks of a refresh"},
      {"dram.timing.refi", clocks(timing.refi), kRequired,
       "memory clocks between refreshes; 0 for none"},
  };
}

KeyRows link_keys(Hardware& hardware) {
  ChipLinkParameters& link = hardware.link;
  return {
      {"chips", a_count(hardware.chips, limits::kChips), "1", "how many run the workload together"},
      {"link.bandwidth", a_bandwidth(link.hop.bandwidth), kOptional,
       "of all of a chip's ports in each direction, as a large collective sustains it. Several "
       "chips need it"},
      {"link.latency", a_time(link.hop.latency), "0 cycles", "of one hop from chip to chip"},
      {"link.topology", one_of(link.topology, {"switch", "ring", "torus_2d", "torus_3d"}), "ring",
       "how the chips of a host are [joined](chips.md#the-link)"},
      {"link.eager_bandwidth", a_bandwidth(link.eager_bandwidth), same_as("link.bandwidth"),
       "the lower rate of a collective that is sent with no rendezvous"},
      {"link.rendezvous", a_time(link.rendezvous), "0 cycles",
       "what a collective waits first, to get the full rate"},
      {"link.launch_cost", a_time(hardware.launch.collective), same_as("launch.vector_cost"),
       "the start of a collective"},
      {"link.direct_bandwidth", a_bandwidth(link.direct.bandwidth), same_as("link.bandwidth"),
       "at which a kernel reads the memory of other chips"},
      {"link.direct_latency", a_time(link.direct.latency), same_as("link.latency"),
       "of one round of such reads, with the wait for the other chips"},
      {"link.chips_per_host", a_count(link.chips_per_host, limits::kChips), kOptional,
       "more chips than this meet over the network. By default all share one host"},
      {"link.network_bandwidth", a_bandwidth(link.network.bandwidth), same_as("link.bandwidth"),
       "from one chip to those of other hosts, in each direction"},
      {"link.network_latency", a_time(link.network.latency), same_as("link.latency"),
       "of one hop from host to host"},
  };
}

}  // namespace

KeyRows key_rows(ConfigValues& values) {
  Hardware& hardware = values.hardware;
  // The clock comes first, since times and rates are read in its cycles.
  return under("The chip", chip_keys(hardware)) + under("Cache", cache_keys(values.cache)) +
         under("DRAM", dram_keys(values) +
                           of_model("banked", dram_device_keys(values) +
                                                  dram_timing_keys(values.dram_device.timing))) +
         under("Managed memories", memory_keys(values.any_memory, std::string(kAnyName))) +
         under("Scratchpad and DMA", dma_keys(hardware)) +
         under("Compute", compute_model_keys(values) + matrix_unit_keys(values) +
                              dtype_keys(hardware) + vector_keys(hardware) +
                              launch_keys(hardware.launch)) +
         under("The library", library_keys(hardware.library)) +
         under("Several chips", link_keys(hardware)) + under("Energy and area", price_keys(values));
}

const std::vector<ConfigKey>& config_keys() {
  static const std::vector<ConfigKey> keys = [] {
    ConfigValues unread;
    std::vector<ConfigKey> all;
    for (const KeyRow& row : key_rows(unread))
      all.push_back(
          {row.path, row.value.type, row.fallback, row.help, row.used_by, row.model, row.heading});
    return all;
  }();
  return keys;
}

const ConfigKey* find_config_key(std::string_view path) {
  const auto found = std::ranges::find(config_keys(), key_path_of(path), &ConfigKey::path);
  return found == config_keys().end() ? nullptr : &*found;
}

}  // namespace tilesim

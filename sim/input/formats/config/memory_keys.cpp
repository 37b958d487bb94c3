// The keys of each of `memories`, in rows like those of keys.cpp.
#include "sim/input/formats/config/key_row.h"

namespace tilesim {

KeyRows memory_keys(ManagedMemorySpec& memory, const std::string& name) {
  using enum Dimension;
  const std::string path = "memories." + name;
  ManagedMemoryParameters& parameters = memory.parameters;
  return {
      {path + ".capacity", a_size(parameters.capacity), kRequired,
       "of one bank; 0 leaves the memory out"},
      {path + ".bandwidth", a_bandwidth(parameters.port.bandwidth), "unlimited",
       "of one bank, for reads and writes together"},
      {path + ".latency", a_time(parameters.port.latency), "0 cycles",
       "added to each access; it occupies nothing"},
      {path + ".shared_by", a_count(memory.shared_by, limits::kCores), kOptional,
       "how many cores have one bank between them; all if left out"},
      {path + ".holds", one_of(memory.holds_weights, {"tensors", "weights"}), "tensors",
       "`weights` start there and not in the DRAM, and nothing writes to it"},
      {path + ".read_energy", a_price(kEnergyPerByte), kOptional,
       "of a byte that is read. `technology` prices it as SRAM, unless it holds the weights"},
      {path + ".write_energy", a_price(kEnergyPerByte), kOptional, "of a byte that is written"},
      {path + ".area", a_price(kAreaPerByte), kOptional,
       "for its capacity; 0 if it is off the chip"},
  };
}

std::string key_path_of(std::string_view path) {
  constexpr std::string_view kSection = "memories.";
  if (!path.starts_with(kSection) || path.size() == kSection.size()) return std::string(path);
  const std::size_t rest = std::min(path.find('.', kSection.size()), path.size());
  return std::string(kSection) + std::string(kAnyName) + std::string(path.substr(rest));
}

}  // namespace tilesim

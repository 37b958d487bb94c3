#include "models/core/core.h"

namespace tilesim {

Core::Core(const sc_core::sc_module_name& name, Agenda& agenda, const CoreParameters& parameters,
           int number, Contents& contents, Probe& probe)
    : sc_module(name),
      scratchpad("scratchpad", agenda.time(), parameters.scratchpad, number, contents, probe),
      dma("dma", agenda, parameters.dma, parameters.scratchpad.bandwidth,
          parameters.managed_memories, number, probe),
      compute("compute", agenda.time(), parameters.compute, parameters.scratchpad.bandwidth, number,
              probe),
      slots_of_lane_(parameters.sequencer.resident_tiles) {
  dma.scratchpad.socket.bind(scratchpad.dma_port.socket);
  compute.scratchpad.socket.bind(scratchpad.compute_port.socket);
  for (int slot = 0; slot < parameters.lanes * slots_of_lane_; ++slot) {
    const std::string slot_name = "sequencer" + (slot == 0 ? "" : std::to_string(slot));
    sequencers_.emplace_back(slot_name.c_str(), agenda, parameters.sequencer, number, slot,
                             Sequencer::Units{scratchpad, dma, compute, claimed_, running_}, probe);
  }
}

void Core::start(KernelRun& kernel) {
  for (int slot = 0; slot < kernel.launch.resident_tiles; ++slot)
    sequencers_[kernel.launch.lane * slots_of_lane_ + slot].start(kernel);
}

}  // namespace tilesim

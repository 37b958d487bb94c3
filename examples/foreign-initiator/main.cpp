// An initiator that knows nothing of tilesim, with plain TLM payloads, on tilesim's banked DRAM.
#include <tlm_utils/simple_initiator_socket.h>

#include <array>
#include <iostream>

#include "models/dram/dram.h"

namespace {

class Processor : public sc_core::sc_module {
 public:
  explicit Processor(const sc_core::sc_module_name& name) : sc_module(name) { SC_THREAD(run); }

  tlm_utils::simple_initiator_socket<Processor> bus{"bus"};
  bool read_back = false;

 private:
  SC_HAS_PROCESS(Processor);
  using Line = std::array<unsigned char, 64>;

  void run() {
    Line written{1, 2, 3};
    Line read{};
    std::cout << "closed row:  " << access(tlm::TLM_READ_COMMAND, 0, read) << '\n';
    std::cout << "open row:    " << access(tlm::TLM_READ_COMMAND, 256, read) << '\n';
    std::cout << "another row: " << access(tlm::TLM_READ_COMMAND, 1 << 17, read) << '\n';
    access(tlm::TLM_WRITE_COMMAND, 4090, written);
    access(tlm::TLM_READ_COMMAND, 4090, read);
    read_back = read == written;
  }

  sc_core::sc_time access(tlm::tlm_command command, std::uint64_t address, Line& line) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(line.data());
    payload.set_data_length(line.size());
    payload.set_streaming_width(line.size());
    sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
    bus->b_transport(payload, delay);
    wait(delay);
    return delay;
  }
};

// DDR4-3200, as in configs/ddr4.yaml.
tilesim::DramDevice ddr4() {
  using enum tilesim::AddressField;
  return {.channels = 1,
          .ranks = 1,
          .bank_groups = 4,
          .banks_per_group = 4,
          .rows = 65536,
          .page_bytes = 8192,
          .burst_bytes = 64,
          .burst_cycles = 4,
          .mapping = {kBankGroup, kColumn, kBank, kRow},
          .timing = {.cl = 22,
                     .cwl = 16,
                     .rcd = 22,
                     .rp = 22,
                     .ras = 52,
                     .rrd_s = 4,
                     .rrd_l = 8,
                     .faw = 34,
                     .ccd_s = 4,
                     .ccd_l = 8,
                     .wtr_s = 4,
                     .wtr_l = 12,
                     .wr = 24,
                     .rtp = 12,
                     .rtrs = 1,
                     .rfc = 560,
                     .refi = 12480},
          .read_queue = 32,
          .write_buffer = 32,
          .bank_queue = 8};
}

}  // namespace

int sc_main(int /*argc*/, char* /*argv*/[]) {
  const tilesim::Timebase time(sc_core::sc_time(630, sc_core::SC_PS));
  tilesim::Probe probe;
  tilesim::Dram dram("dram", time, tilesim::DramParameters::banked(ddr4(), tilesim::Cycles(1)),
                     probe);
  Processor processor("processor");
  processor.bus.bind(dram.socket);
  sc_core::sc_start();
  std::cout << "bytes read:  " << probe.usage.dram_read.count() << '\n';
  return processor.read_back ? 0 : 1;
}

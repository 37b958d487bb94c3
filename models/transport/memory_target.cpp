#include "models/transport/memory_target.h"

#include "models/transport/message.h"

namespace tilesim {
namespace {

tlm::tlm_response_status status_of_plain(const tlm::tlm_generic_payload& payload) {
  constexpr std::uint64_t kAddressSpace = std::uint64_t{1} << 56;
  if (payload.get_byte_enable_ptr() != nullptr) return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  const unsigned width = payload.get_streaming_width();
  if (payload.get_data_length() == 0 || (width != 0 && width < payload.get_data_length()))
    return tlm::TLM_BURST_ERROR_RESPONSE;
  return payload.get_address() < kAddressSpace ? tlm::TLM_OK_RESPONSE
                                               : tlm::TLM_ADDRESS_ERROR_RESPONSE;
}

}  // namespace

MemoryTarget::MemoryTarget(const sc_core::sc_module_name& name, const Timebase& time)
    : sc_module(name), time_(time) {
  socket.register_b_transport(this, &MemoryTarget::b_transport);
  socket.register_nb_transport_fw(this, &MemoryTarget::nb_transport_fw);
  socket.register_transport_dbg(this, &MemoryTarget::transport_dbg);
}

void MemoryTarget::b_transport(int /*initiator*/, tlm::tlm_generic_payload& payload,
                               sc_core::sc_time& delay) {
  Access* const strided = Message<Access>::body_of(payload);
  payload.set_response_status(strided != nullptr ? tlm::TLM_OK_RESPONSE : status_of_plain(payload));
  if (!payload.is_response_ok() || payload.get_command() == tlm::TLM_IGNORE_COMMAND) return;

  const Cycles arrival = time_.cycles(sc_core::sc_time_stamp() + delay);
  if (payload.get_data_ptr() != nullptr) move_data(payload, strided);
  if (strided != nullptr) {
    strided->service = serve(*strided, arrival);
    delay = time_.until(strided->service.done);
    return;
  }
  const Bytes length(payload.get_data_length());
  const Region region = Region::of_bytes(static_cast<Address>(payload.get_address()), length);
  const Direction direction = payload.is_read() ? Direction::kRead : Direction::kWrite;
  delay = time_.until(
      serve({.region = &region, .direction = direction, .useful = length}, arrival).done);
}

tlm::tlm_sync_enum MemoryTarget::nb_transport_fw(int initiator, tlm::tlm_generic_payload& payload,
                                                 tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  if (phase == tlm::BEGIN_REQ) b_transport(initiator, payload, delay);
  return tlm::TLM_COMPLETED;
}

unsigned MemoryTarget::transport_dbg(int /*initiator*/, tlm::tlm_generic_payload& payload) {
  if (payload.get_command() == tlm::TLM_IGNORE_COMMAND || payload.get_data_ptr() == nullptr)
    return 0;
  move_data(payload, Message<Access>::body_of(payload));
  return payload.get_data_length();
}

}  // namespace tilesim

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "models/banked/banked_timing.h"

namespace tilesim {
namespace {

using nlohmann::json;

json dram_data(const std::string& name) {
  return json::parse(std::ifstream(TILESIM_SOURCE_DIR "/tests/data/dram/" + name));
}

DramDevice reference_device(const json& d) {
  using enum AddressField;
  const json& t = d["timing_cycles"];
  const json& queues = d["queues_per_channel"];
  DramDevice device{d["channels"],
                    d["ranks"],
                    d["bank_groups"],
                    d["banks_per_group"],
                    d["rows"],
                    d["page_bytes"],
                    d["burst_bytes"],
                    d["burst_cycles"],
                    {},
                    {t["CL"], t["CWL"], t["tRCD"], t["tRP"], t["tRAS"], t["tRRD_S"], t["tRRD_L"],
                     t["tFAW"], t["tCCD_S"], t["tCCD_L"], t["tWTR_S"], t["tWTR_L"], t["tWR"],
                     t["tRTP"], t["tRTRS"], t["tRFC"], t["tREFI"]},
                    queues["read_queue"],
                    queues["write_buffer"],
                    queues["per_bank_queue"]};
  const std::map<std::string, AddressField> fields = {{"channel", kChannel},
                                                      {"bank_group", kBankGroup},
                                                      {"bank", kBank},
                                                      {"row", kRow},
                                                      {"column", kColumn}};
  for (const json& bits : d["address_mapping_lsb_to_msb"]) {
    if (bits["field"] != "byte_in_burst") device.mapping.push_back(fields.at(bits["field"]));
  }
  return device;
}

BankedService replay(const DramDevice& device, const json& streams) {
  BankedTiming dram(device);
  BankedService total;
  for (std::int64_t tile = 0, served = 1; served > 0; ++tile) {
    served = 0;
    for (const json& stream : streams) {
      const auto get = [&](const char* key) { return stream[key].get<std::int64_t>(); };
      const std::int64_t x = tile % get("tiles_x"), y = tile / get("tiles_x");
      if (y >= get("tiles_y")) continue;
      const Address base = get("base") + x * get("step_x_bytes") + y * get("step_y_bytes");
      const BankedService service = dram.serve(
          Region::of_bytes(base, Bytes(get("row_bytes")), get("rows"), Bytes(get("pitch_bytes"))),
          stream["op"] == "read" ? Direction::kRead : Direction::kWrite, 0);
      total.done = std::max(total.done, service.done);
      total.bursts += service.bursts;
      total.activations += service.activations;
      ++served;
    }
  }
  return total;
}

// The limits are for the mean error on each set-up, and leave little room above today's.
void expect_close_to_dramsim3(const std::string& file, double cycle_limit,
                              double activation_limit) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "millions of bursts take too long under the sanitizers";
#endif
  const json devices = dram_data("devices.json");
  const json cases = dram_data(file);
  for (const auto& [name, description] : devices.items()) {
    const DramDevice device = reference_device(description);
    ASSERT_EQ(fault_of(device), std::nullopt);
    double cycle_error = 0, activation_error = 0, count = 0;
    for (const json& reference : cases) {
      if (reference["device"] != name) continue;
      const BankedService total = replay(device, reference["pattern"]["streams"]);
      EXPECT_EQ(total.bursts, reference["bursts"].get<std::int64_t>()) << reference["id"];
      cycle_error += std::abs(total.done / reference["cycles"].get<double>() - 1);
      activation_error += std::abs(total.activations / reference["activations"].get<double>() - 1);
      ++count;
    }
    EXPECT_LT(cycle_error / count, cycle_limit) << name;
    EXPECT_LT(activation_error / count, activation_limit) << name;
  }
}

TEST(BankedAccuracy, OnTheReferencePatterns) {
  expect_close_to_dramsim3("cases.json", 0.015, 0.015);
}

TEST(BankedAccuracy, OnHeldOutPatterns) { expect_close_to_dramsim3("held_out.json", 0.02, 0.02); }

}  // namespace
}  // namespace tilesim

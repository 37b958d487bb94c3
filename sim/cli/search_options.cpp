#include "sim/cli/search_options.h"

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {

Option objective_option() {
  return {"objective", "analytic|simulated",
          "what decides. Default: analytic for a contest problem, otherwise simulated"};
}

Option seed_option() { return {"seed", "N", "for the search's random moves. Default: 1"}; }

bool wants_simulation(const Arguments& arguments, const Workload& workload) {
  const std::string objective =
      keyword(arguments.text("objective").value_or(workload.contest ? "analytic" : "simulated"));
  if (objective != "analytic" && objective != "simulated") {
    refuse("--objective: unknown objective '{}'; {}", *arguments.text("objective"),
           suggestion(objective, {"analytic", "simulated"}));
  }
  return objective == "simulated";
}

std::uint64_t seed_of(const Arguments& arguments) {
  return static_cast<std::uint64_t>(arguments.integer("seed", 0, limits::kCount).value_or(1));
}

}  // namespace tilesim

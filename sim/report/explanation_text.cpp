#include <fmt/core.h>

#include "sim/base/text.h"
#include "sim/report/figures.h"
#include "sim/report/ranking.h"
#include "sim/report/results_text.h"
#include "sim/report/table.h"

namespace tilesim {
namespace {

template <class Key, std::size_t kCount>
std::string ledger_text(const Ledger<Key, kCount>& ledger, Cycles whole) {
  Table table({"<cause", "cycles", "of the run", "<"});
  for (const auto& [key, cycles] : ledger.largest_first()) {
    if (cycles_text(cycles) == "0.0") continue;
    table.add({std::string(name_of(key)), cycles_text(cycles),
               fmt::format("{:.1f}%", 100 * (cycles / whole)), std::string(description_of(key))});
  }
  return table.text();
}

}  // namespace

std::string explanation_text(const Results& results) {
  const Cycles simulated = results.run->cycles();
  const Causes gap = results.explanation->gap();
  const Stalls idle = results.explanation->idle();
  const bool agree =
      std::ranges::all_of(gap.entries, [](Cycles cycles) { return cycles_text(cycles) == "0.0"; });
  std::string text = agree ? "\nThe two agree.\n"
                           : fmt::format("\nWhy they differ by {} cycles\n{}",
                                         cycles_text(gap.sum()), ledger_text(gap, simulated));
  if (cycles_text(idle.sum()) != "0.0") {
    text += fmt::format("\nWhy {} idles for {} of the run\n{}",
                        results.hardware.cores > 1 ? "the average core" : "the compute unit",
                        share_text(idle.sum() / simulated), ledger_text(idle, simulated));
  }
  if (!results.findings.empty()) text += "\nFindings\n";
  int number = 0;
  for (const Finding& finding : results.findings) {
    text += fmt::format("{:3}. {}\n", ++number,
                        wrapped(fmt::format("{} ({:.1f}% of the run). {}", name_of(finding.cause),
                                            100 * (finding.cycles / simulated), finding.message),
                                5));
  }
  return text;
}

std::string ranking_text(const std::vector<Results>& all) {
  const Ranking ranking = rank(all);
  Table table({"<schedule", "analytic", "rank", "simulated", "rank", "gap"});
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Results& results = all[index];
    if (!results.run) {
      table.add({results.schedule_name, "invalid", "", "", "", ""});
      continue;
    }
    table.add({results.schedule_name, cycles_text(results.verdict.cycles()),
               std::to_string(ranking.analytic[index]), cycles_text(results.run->cycles()),
               std::to_string(ranking.simulated[index]),
               change_text(results.run->cycles(), results.verdict.cycles())});
  }
  std::string text = "Ranking\n" + table.text();
  if (!ranking.fastest) return text;
  const Results& fastest = all[*ranking.fastest];
  if (!ranking.misjudged)
    return text + fmt::format("\nBoth models pick {}.\n", fastest.schedule_name);
  const Results& slower = all[*ranking.misjudged];
  const char* verdict = ranking.analytic[*ranking.fastest] == 1
                            ? "The roofline cannot tell them apart: it ties"
                            : "The roofline picks the wrong schedule: it prefers";
  return text + "\n" +
         wrapped(fmt::format("{} {}, which takes {:.1f}% longer than {}.", verdict,
                             slower.schedule_name,
                             100 * (slower.run->cycles() / fastest.run->cycles() - 1),
                             fastest.schedule_name),
                 0) +
         "\n";
}

}  // namespace tilesim

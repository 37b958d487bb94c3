#pragma once

#include "tests/support/jobs.h"

namespace tilesim::test {

// Calls visit(expected, job) for each of the small cases.
template <class Visit>
void for_each_small_case(const std::string& preset, Visit&& visit) {
  const Node cases = read_document(kSourceDir / "tests/data/contest/cases.json");
  ASSERT_EQ(cases.children.size(), 55U);
  for (const Field& expected : Field(cases).items()) {
    SCOPED_TRACE(expected.at("id").text());
    Job job{set_up(read_workload(expected.at("problem")), Config::load(preset))};
    job.schedule = read_schedule(expected.at("schedule"), job.workload);
    visit(expected, job);
  }
}

// The same for the schedules of the contest's two best solvers.
template <class Visit>
void for_each_solver_schedule(const std::string& preset, Visit&& visit,
                              const std::vector<std::string>& settings = {}) {
  const std::filesystem::path folder = kReferenceDir / "contest";
  const Node cases = read_document(folder / "expected.json");
  ASSERT_EQ(cases.children.size(), 48U);
  for (const Field& expected : Field(cases).items()) {
    SCOPED_TRACE(expected.at("schedule").text());
    Job job{set_up(load_workload(folder / expected.at("problem").text()),
                   Config::load(preset).with(settings))};
    job.schedule = load_schedule(folder / expected.at("schedule").text(), job.workload);
    visit(expected, job);
  }
}

}  // namespace tilesim::test

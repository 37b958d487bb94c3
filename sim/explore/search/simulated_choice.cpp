#include "sim/explore/search/simulated_choice.h"

#include <algorithm>
#include <map>
#include <set>

#include "sim/base/parallel.h"
#include "sim/explore/search/local_search.h"
#include "sim/explore/search/mapper.h"
#include "sim/explore/search/tile_judge.h"
#include "sim/ir/program/fingerprint.h"
#include "sim/ir/schedule/extra_rules.h"

namespace tilesim {
namespace {

// How far a group's time in its schedule may be from its time alone, and from its estimate.
constexpr double kSimulatedDoubt = 1.02;
constexpr double kEstimatedDoubt = 1.25;
// Each kind of group tries so many other tilings, in batches whose size the threads have no say in.
constexpr std::size_t kMostTrials = 16;
constexpr std::size_t kTrialsInBatch = 4;
// A kind gets no more than its share of these, by its share of the time.
constexpr double kTrialsOfRun = 64;

// Subgraphs run one after another, so each can be simulated alone, once for all that are like it.
class Referee {
 public:
  Referee(const Goal& goal, const SearchOptions& options, Budget& budget, SimulatedChoice& findings)
      : goal_(goal),
        options_(options),
        budget_(budget),
        findings_(findings),
        fingerprints_(goal.workload, goal.hardware, goal.placement.get()) {}

  Mapping decide(const Mapping& pick, const Mapping& rival, const Mapping& plain) {
    budget_.begin("simulating", 0.87);
    Mapping leader = plain;
    for (const Mapping* mapping : {&plain, &rival, &pick}) {
      simulate_groups(*mapping);
      if (time_of(*mapping).likely < time_of(leader).likely) leader = *mapping;
    }
    budget_.begin("simulating", 0.92);
    try_other_tiles(leader);
    budget_.begin("simulating", 1);
    return confirm(leader, pick, plain);
  }

 private:
  struct Time {
    Cycles least;
    Cycles likely;
    Cycles most;
    bool is_simulated = true;
  };
  using Key = std::pair<Fingerprint, TileChoice>;

  Key key_of(const TiledGroup& tiled) const {
    const Group& group = tiled.group;
    return {fingerprints_.of(fusion_of(goal_.workload, group), group.resident, group.retained),
            tiled.choice};
  }

  // A group in place of subgraph `index` of a schedule.
  struct Trial {
    std::size_t index;
    TiledGroup tiled;
  };
  using Timing = std::function<std::optional<Cycles>(std::size_t, const StopCheck&)>;

  // Nothing for those that the time did not reach.
  std::vector<std::optional<Cycles>> time_all(std::size_t count, const Timing& timing) {
    std::vector<std::optional<Cycles>> cycles(count);
    try {
      parallel_for(count,
                   [&](std::size_t i, const StopCheck& stop) { cycles[i] = timing(i, stop); },
                   {.threads = options_.threads,
                    .must_stop = [&] { return budget_.overrun().has_value(); }});
    } catch (const Stopped&) {
      // Those that had ended still count.
    }
    return cycles;
  }

  void simulate_alone(const Schedule& schedule, const std::vector<Trial>& trials) {
    std::vector<std::pair<Key, const Trial*>> unknown;
    std::set<Key> listed;
    for (const Trial& trial : trials) {
      const Key key = key_of(trial.tiled);
      if (!alone_.contains(key) && listed.insert(key).second) unknown.emplace_back(key, &trial);
    }
    const auto cycles = time_all(unknown.size(), [&](std::size_t i, const StopCheck& must_stop) {
      const auto& [index, tiled] = *unknown[i].second;
      Schedule changed = schedule;
      changed.subgraphs[index] = subgraph_of(goal_, tiled.group, tiled.choice);
      return options_.simulator(changed, index, must_stop);
    });
    for (std::size_t i = 0; i < unknown.size(); ++i) {
      if (!cycles[i]) continue;
      alone_[unknown[i].first] = *cycles[i];
      ++findings_.simulations;
    }
  }

  void simulate_groups(const Mapping& mapping) {
    std::vector<Trial> trials;
    for (std::size_t index = 0; index < mapping.size(); ++index)
      trials.push_back({index, mapping[index]});
    simulate_alone(schedule_of(goal_, mapping), trials);
  }

  Time time_of(const Mapping& mapping) {
    Time time;
    for (const TiledGroup& tiled : mapping) {
      const Key key = key_of(tiled);
      const bool is_simulated = alone_.contains(key);
      if (!is_simulated && !estimated_.contains(key)) {
        estimated_[key] =
            TileJudge(goal_, tiled.group).score(tiled.choice, Score::worst().cycles).cycles;
      }
      const Cycles cycles = is_simulated ? alone_[key] : estimated_[key];
      const double doubt = is_simulated ? kSimulatedDoubt : kEstimatedDoubt;
      time = {time.least + cycles * (1 / doubt), time.likely + cycles, time.most + cycles * doubt,
              time.is_simulated && is_simulated};
    }
    return time;
  }

  // The costliest kind of group goes first. Each has one batch before any has more.
  void try_other_tiles(Mapping& mapping) {
    std::map<Key, std::vector<std::size_t>> by_key;
    for (std::size_t index = 0; index < mapping.size(); ++index)
      by_key[key_of(mapping[index])].push_back(index);
    std::multimap<Cycles, std::vector<std::size_t>, std::greater<>> kinds;
    for (const auto& [key, members] : by_key) {
      if (alone_.contains(key)) kinds.emplace(alone_[key] * members.size(), members);
    }
    const Schedule schedule = schedule_of(goal_, mapping);
    const Cycles at_first = time_of(mapping).likely;
    const auto trials_for = [&](Cycles cycles) {
      return std::min(static_cast<std::size_t>(kTrialsOfRun * (cycles / at_first)), kMostTrials);
    };
    std::vector<Trial> first_batches;
    for (const auto& [cycles, members] : kinds) {
      const std::size_t trials = std::min(trials_for(cycles), kTrialsInBatch);
      if (trials == 0 || budget_.overrun()) break;
      const auto& [group, centre] = mapping[members[0]];
      for (const TileChoice& choice : Mapper(goal_, group).around(centre, trials))
        first_batches.push_back({members[0], {group, choice}});
    }
    simulate_alone(schedule, first_batches);

    for (const auto& [cycles, members] : kinds) {
      TiledGroup best = mapping[members[0]];
      for (const auto& [index, tiled] : first_batches) {
        if (index == members[0] && time_alone(tiled).beats(time_alone(best))) best = tiled;
      }
      if (const std::size_t trials = trials_for(cycles); trials > kTrialsInBatch)
        best.choice = climb_by_simulation(schedule, {members[0], best}, trials - kTrialsInBatch);
      for (const std::size_t member : members) mapping[member].choice = best.choice;
      if (budget_.overrun()) continue;
      const Time whole = time_of(mapping);
      budget_.found(whole.likely, whole.is_simulated ? "simulated" : "estimated");
    }
  }

  Score time_alone(const TiledGroup& tiled) const {
    const auto known = alone_.find(key_of(tiled));
    return known == alone_.end() ? Score::worst() : Score{known->second};
  }

  TileChoice climb_by_simulation(const Schedule& schedule, const Trial& start, std::size_t trials) {
    const Group& group = start.tiled.group;
    Mapper mapper(goal_, group);
    std::map<TileChoice, std::vector<TileChoice>> short_lists;
    const auto untried_neighbours = [&](const TileChoice& centre, std::size_t /*round*/) {
      std::vector<TileChoice> batch;
      if (trials == 0 || budget_.overrun()) return batch;
      const auto [list, is_new] = short_lists.try_emplace(centre);
      if (is_new) list->second = mapper.around(centre, 2 * (trials + kTrialsInBatch));
      for (const TileChoice& choice : list->second) {
        if (batch.size() < std::min(trials, kTrialsInBatch) &&
            !alone_.contains(key_of({group, choice})))
          batch.push_back(choice);
      }
      trials -= batch.size();
      return batch;
    };
    const auto times_of = [&](const std::vector<TileChoice>& choices) {
      std::vector<Trial> batch;
      batch.reserve(choices.size());
      for (const TileChoice& choice : choices) batch.push_back({start.index, {group, choice}});
      simulate_alone(schedule, batch);
      std::vector<Score> times;
      times.reserve(batch.size());
      for (const Trial& trial : batch) times.push_back(time_alone(trial.tiled));
      return times;
    };
    return climb(RatedChoice{start.tiled.choice, time_alone(start.tiled)},
                 kMostTrials / kTrialsInBatch, untried_neighbours, times_of)
        .choice;
  }

  // Whole runs have the last word. With no time for them, a mapping must beat the plain one beyond
  // doubt. Only a whole run shows what prefetching gains.
  Mapping confirm(const Mapping& leader, const Mapping& pick, const Mapping& plain) {
    Mapping prefetching = leader;
    for (std::size_t index = 1; index < leader.size() && !goal_.workload.extra_rules; ++index)
      prefetching[index].choice.prefetch = true;
    std::vector<const Mapping*> mappings;
    const auto place_of = [&](const Mapping& mapping) {
      const auto same = [&](const TiledGroup& a, const TiledGroup& b) {
        return a.group.ops == b.group.ops && key_of(a) == key_of(b);
      };
      std::size_t place = 0;
      while (place < mappings.size() && !std::ranges::equal(*mappings[place], mapping, same))
        ++place;
      if (place == mappings.size()) mappings.push_back(&mapping);
      return place;
    };
    const std::array places{place_of(plain), place_of(leader), place_of(pick),
                            place_of(prefetching)};
    std::vector<Time> times;
    times.reserve(mappings.size());
    for (const Mapping* mapping : mappings) times.push_back(time_of(*mapping));
    std::set<std::size_t> tried;
    const auto run_whole = [&](const std::vector<std::size_t>& wanted) {
      std::vector<std::size_t> runs;
      for (const std::size_t place : wanted) {
        if (tried.insert(place).second) runs.push_back(place);
      }
      const auto cycles = time_all(runs.size(), [&](std::size_t i, const StopCheck& must_stop) {
        return options_.simulator(finished_schedule(goal_, *mappings[runs[i]]), {}, must_stop);
      });
      for (std::size_t i = 0; i < runs.size(); ++i) {
        if (!cycles[i]) continue;
        times[runs[i]] = {*cycles[i], *cycles[i], *cycles[i]};
        ++findings_.simulations;
      }
    };
    // One that its groups alone show to be beaten is spared its run.
    const auto [of_plain, of_leader, of_pick, of_prefetching] = places;
    const bool plain_is_beaten = times[of_plain].is_simulated &&
                                 times[of_plain].likely > times[of_leader].most * kEstimatedDoubt;
    run_whole({plain_is_beaten ? of_prefetching : of_plain, of_prefetching, of_pick});
    if (!plain_is_beaten || times[of_prefetching].most >= times[of_leader].least)
      run_whole({of_leader});

    std::size_t winner = places[0];
    for (const std::size_t place : places) {
      if (times[place].most < times[winner].least) winner = place;
    }
    const auto figure = [](const Time& time) {
      return time.is_simulated ? std::optional(time.likely) : std::nullopt;
    };
    findings_.roofline_pick = figure(times[of_pick]);
    findings_.chosen = figure(times[winner]);
    return *mappings[winner];
  }

  const Goal& goal_;
  const SearchOptions& options_;
  Budget& budget_;
  SimulatedChoice& findings_;
  Fingerprints fingerprints_;
  std::map<Key, Cycles> alone_;
  std::map<Key, Cycles> estimated_;
};

}  // namespace

Mapping decide_by_simulation(const Goal& goal, const Mapping& roofline_pick,
                             const Mapping& estimate_pick, const Mapping& plain,
                             const SearchOptions& options, Budget& budget,
                             SimulatedChoice& findings) {
  return Referee(goal, options, budget, findings).decide(roofline_pick, estimate_pick, plain);
}

}  // namespace tilesim

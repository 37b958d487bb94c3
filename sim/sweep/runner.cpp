#include "sim/sweep/runner.h"

#include <poll.h>

#include <cereal/types/array.hpp>
#include <cereal/types/optional.hpp>
#include <map>

#include "sim/base/bytes.h"
#include "sim/base/child_process.h"

namespace tilesim {
namespace {

using Workers = std::map<std::int64_t, ChildProcess>;  // by point

Workers::iterator first_to_answer(Workers& workers) {
  std::vector<pollfd> channels;
  for (const auto& [point, worker] : workers) channels.push_back({worker.channel(), POLLIN});
  for (;;) {
    if (poll(channels.data(), channels.size(), -1) <= 0) continue;
    const auto ready =
        std::ranges::find_if(channels, [](const pollfd& channel) { return channel.revents != 0; });
    return std::next(workers.begin(), ready - channels.begin());
  }
}

Row row_from(std::int64_t point, ChildProcess& worker) {
  Row row{point};
  try {
    from_bytes(worker.result(), row.status, row.reason, row.schedule, row.metrics);
  } catch (const std::bad_alloc&) {
    row = {point, point_status::kCrashed, "out of memory"};
  } catch (const std::runtime_error& error) {
    row = {point, point_status::kCrashed, error.what()};
  }
  return row;
}

}  // namespace

std::vector<std::int64_t> points_to_run(const SweepDatabase& database, Shard shard) {
  std::vector<bool> is_done(database.definition().size());
  for (const Row& row : database.rows()) is_done[row.point] = row.status != point_status::kCrashed;
  std::vector<std::int64_t> points;
  for (std::int64_t point = shard.first; point < std::ssize(is_done); point += shard.count) {
    if (!is_done[point]) points.push_back(point);
  }
  return points;
}

void run_points(const Sweep& sweep, const std::vector<std::int64_t>& points, std::size_t jobs,
                SweepDatabase& database, const std::function<void(std::size_t)>& progress) {
  Workers workers;
  std::size_t begun = 0;
  for (std::size_t ended = 0; ended < points.size(); progress(++ended)) {
    while (begun < points.size() && workers.size() < jobs) {
      const std::int64_t point = points[begun++];
      workers.try_emplace(point, [&] {
        const Row row = sweep.evaluate(point);
        return to_bytes(row.status, row.reason, row.schedule, row.metrics);
      });
    }
    const auto worker = first_to_answer(workers);
    database.put(row_from(worker->first, worker->second));
    workers.erase(worker);
  }
}

}  // namespace tilesim

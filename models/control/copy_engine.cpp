#include "models/control/copy_engine.h"

#include <algorithm>

namespace tilesim {
namespace {

// Pieces grow until one takes about so long. A very large copy has no more than so many.
constexpr Cycles kTimeOfPiece{256};
constexpr std::int64_t kMostPieces = 4096;
constexpr std::int64_t kPieceAlignment = 256;

}  // namespace

CopyEngine::CopyEngine(const sc_core::sc_module_name& name, Agenda& agenda, std::size_t managed,
                       int number, Scoreboard& scoreboard, ValuesOf values_of, Probe& probe)
    : sc_module(name),
      memories(agenda.time(), managed),
      time_(agenda.time()),
      method_(agenda, [this] { wake(); }),
      number_(number),
      scoreboard_(scoreboard),
      values_of_(std::move(values_of)),
      probe_(probe),
      arrivals_(method_) {}

void CopyEngine::enqueue(const CopyTask& task) {
  queue_.emplace(task.deadline, Copy{task});
  free_.notify_next_round();
}

void CopyEngine::wake() {
  while (const std::optional<CopyTask> copy = arrivals_.pop_due()) {
    const std::span<const double> values = values_of_(copy->from).allocation(copy->address);
    std::ranges::copy(values,
                      values_of_(copy->to).allocation(copy->address, std::ssize(values)).begin());
    scoreboard_.advance(copy->task, Wait::kDone);
  }
  while (!queue_.empty() && time_.tick(busy_until_) <= time_.current_tick()) issue_piece();
  if (!queue_.empty()) free_.notify_at(time_.tick(busy_until_));
}

// A piece streams through both memories at once, so the slower sets the time.
void CopyEngine::issue_piece() {
  auto& [task, issued, done] = queue_.begin()->second;
  const Bytes least(round_up(task.bytes.count() / kMostPieces, kPieceAlignment));
  const Bytes bytes = std::min(std::max(piece_, least), task.bytes - issued);
  const Region region = Region::of_bytes(task.address + issued.count(), bytes);
  const Cycles now = std::max(time_.now(), busy_until_);
  const UnitTimes busy_before = probe_.usage.busy;
  const Service read =
      memories[task.from].send({&region, Direction::kRead, number_, task.label.id, bytes}, now);
  const Service written =
      memories[task.to].send({&region, Direction::kWrite, number_, task.label.id, bytes}, now);
  if (std::ranges::count(awaited_, task.task, &Wait::task) == 0) {
    probe_.usage.ahead.add(probe_.usage.busy);
    probe_.usage.ahead.add(busy_before, -1);
  }
  busy_until_ = std::max(read.end, written.end);
  done = std::max(done, busy_until_ + (read.done - read.end) + (written.done - written.end));
  const Cycles own = std::max(read.end - read.start, written.end - written.start);
  if (bytes >= piece_ && own < kTimeOfPiece) piece_ += piece_;
  if (own > kTimeOfPiece * 4) piece_ = Bytes(kPieceAlignment);
  if (probe_.sink != nullptr) probe_.sink->on_copy({task.label, region, task.to, now, done});
  issued += bytes;
  if (issued < task.bytes) return;
  arrivals_.push(done, task);
  queue_.erase(queue_.begin());
}

}  // namespace tilesim

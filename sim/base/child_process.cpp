#include "sim/base/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <system_error>

#include "sim/base/error.h"

namespace tilesim {
namespace {

// The last byte that the child sends, so that a cut-off answer is never taken for a whole one.
enum class Outcome : char { kDone = 'D', kRefused = 'R', kOutOfMemory = 'M', kFailed = 'F' };

std::string answer_of(const std::function<std::string()>& work) {
  const auto ended = [](std::string text, Outcome outcome) {
    return std::move(text) + static_cast<char>(outcome);
  };
  try {
    return ended(work(), Outcome::kDone);
  } catch (const InputError& error) {
    return ended(error.what(), Outcome::kRefused);
  } catch (const std::bad_alloc&) {
    return ended("", Outcome::kOutOfMemory);
  } catch (const std::exception& error) {
    return ended(error.what(), Outcome::kFailed);
  }
}

[[noreturn]] void be_child(const std::function<std::string()>& work, int channel, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const std::string answer = answer_of(work);
  FILE* stream = fdopen(channel, "w");
  const bool sent = std::fwrite(answer.data(), 1, answer.size(), stream) == answer.size();
  // Not exit(): the destructors of the parent's objects are the parent's to run.
  _exit(std::fclose(stream) == 0 && sent ? 0 : 1);
}

std::string read_to_end(int channel) {
  std::string text;
  std::array<char, 1 << 16> chunk;
  while (const ssize_t length = TEMP_FAILURE_RETRY(read(channel, chunk.data(), chunk.size()))) {
    if (length < 0) break;
    text.append(chunk.data(), length);
  }
  return text;
}

bool answers_in_time(int channel, const std::function<bool()>& must_stop) {
  constexpr int kMillisecondsPerLook = 10;
  for (pollfd answer{channel, POLLIN}; poll(&answer, 1, kMillisecondsPerLook) <= 0;) {
    if (must_stop()) return false;
  }
  return true;
}

}  // namespace

ChildProcess::ChildProcess(const std::function<std::string()>& work) {
  // Another thread's child must not inherit our end of the pipe, or ours would seem to last as
  // long.
  static std::mutex forking;
  std::unique_lock lock(forking);
  std::array<int, 2> channel{};
  if (pipe2(channel.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "pipe");
  std::fflush(nullptr);
  const pid_t parent = getpid();
  child_ = fork();
  const int fork_error = errno;
  if (child_ == 0) {
    lock.unlock();
    be_child(work, channel[1], parent);
  }
  close(channel[1]);
  channel_ = channel[0];
  if (child_ > 0) return;
  close(channel_);
  throw std::system_error(fork_error, std::generic_category(), "fork");
}

ChildProcess::~ChildProcess() {
  if (child_ > 0) {
    kill(child_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
  }
  close(channel_);
}

std::string ChildProcess::result() {
  std::string answer = read_to_end(channel_);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child_, &status, 0));
  child_ = 0;
  if (WIFSIGNALED(status)) {
    throw std::runtime_error(
        fmt::format("the simulation was ended by a signal: {}", strsignal(WTERMSIG(status))));
  }
  if (status != 0 || answer.empty())
    throw std::runtime_error("the simulation ended without an answer");
  const auto outcome = static_cast<Outcome>(answer.back());
  answer.pop_back();
  if (outcome == Outcome::kRefused) throw InputError(answer);
  if (outcome == Outcome::kOutOfMemory) throw std::bad_alloc();
  if (outcome == Outcome::kFailed) throw std::runtime_error(answer);
  return answer;
}

std::string run_in_child(const std::function<std::string()>& work,
                         const std::function<bool()>& must_stop) {
  ChildProcess child(work);
  if (must_stop && !answers_in_time(child.channel(), must_stop)) throw Stopped();
  return child.result();
}

}  // namespace tilesim

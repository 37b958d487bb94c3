#pragma once

#include <sys/types.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace tilesim {

struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("the simulation was stopped") {}
};

// What run_in_child() is made of, for running several at once. The child ends when this does.
class ChildProcess {
 public:
  explicit ChildProcess(const std::function<std::string()>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // For poll(): readable once the child has answered or died.
  int channel() const { return channel_; }
  // Waits for it. Call it once.
  std::string result();

 private:
  pid_t child_ = 0;
  int channel_ = -1;
};

// Runs `work` in a forked process and returns what it returned. An InputError or a std::bad_alloc
// comes back as one; any other exception, or the child's death, as a std::runtime_error. SystemC
// elaborates once per process, so this is how a program simulates more than once.
// While it waits it asks `must_stop` now and then; if that says so, it ends the child and throws
// Stopped.
std::string run_in_child(const std::function<std::string()>& work,
                         const std::function<bool()>& must_stop = {});

}  // namespace tilesim

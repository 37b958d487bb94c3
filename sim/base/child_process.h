#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace tilesim {

struct Stopped : std::runtime_error {
  Stopped() : std::runtime_error("the simulation was stopped") {}
};

// Runs `work` in a forked process and returns what it returned. An InputError comes back as one;
// any other exception, or the child's death, as a std::runtime_error. SystemC elaborates once per
// process, so this is how a program simulates more than once.
// While it waits it asks `must_stop` now and then; if that says so, it ends the child and throws
// Stopped.
std::string run_in_child(const std::function<std::string()>& work,
                         const std::function<bool()>& must_stop = {});

}  // namespace tilesim

#pragma once

#include <functional>
#include <string>

namespace tilesim {

// Runs `work` in a forked process and returns what it returned. An InputError comes back as one;
// any other exception, or the child's death, as a std::runtime_error. SystemC elaborates once per
// process, so this is how a program simulates more than once.
std::string run_in_child(const std::function<std::string()>& work);

}  // namespace tilesim

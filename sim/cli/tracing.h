#pragma once

#include "sim/cli/inputs.h"
#include "sim/trace/trace_writer.h"

// The flags that record a trace, and those that choose a part of one.
namespace tilesim {

Options tracing_options();  // --trace, and what narrows it

// Null without --trace, and for an invalid schedule.
std::unique_ptr<TraceWriter> trace_writer_of(const Arguments& arguments, const Inputs& inputs,
                                             const Results& results);

// The value of a flag that gives a time. It may have commas, as the views print it.
std::optional<Cycles> cycle_of(const Arguments& arguments, const std::string& flag);

// From the flags `subgraphs`, `cores`, `from` and `to`, each with `prefix` before its name.
Selection selection_of(const Arguments& arguments, const std::string& prefix);

}  // namespace tilesim

#pragma once

#include <functional>

#include "sim/ir/program/kernel.h"
#include "sim/ir/program/tile_classes.h"

namespace tilesim {

// `step` stands for `times` steps that differ from it only in where they lie. They are shared among
// the cores as `tiles` are. Return false to stop.
using StepClassVisitor =
    std::function<bool(const StepTasks& step, std::int64_t times, const DealtTiles& tiles)>;

// Accounts for every step of the kernel, and makes only a few of each class. Returns false if the
// visitor stopped it.
bool for_each_step_class(const Kernel& kernel, const LoopNest& nest, const StepClassVisitor& visit);

// The same with every step made: the definition that the classes are held to.
bool for_each_step(const Kernel& kernel, const StepClassVisitor& visit);

// About how many steps for_each_step_class() makes, beyond a few.
double steps_made_for_classes(const Kernel& kernel, const LoopNest& nest);

}  // namespace tilesim

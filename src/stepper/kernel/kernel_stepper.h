#pragma once

#include <memory>

#include "stepper/kernel/launcher.h"
#include "stepper/kernel/network.h"
#include "stepper/stepper.h"

namespace harrow::kernel {

/// A network that the kernel covers, and where it runs.
struct Binding {
  Network network;
  std::shared_ptr<Launcher> launcher;
};

/// Whether the kernel can observe this criterion.
bool observes(const CriterionChoice& criterion);

/// Runs each chunk in one launch, which it shares with other models. It takes no views. `binding` must
/// outlive it.
std::unique_ptr<Stepper> make_stepper(const Binding& binding, const Pace& pace);

}  // namespace harrow::kernel

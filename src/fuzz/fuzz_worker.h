#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "coverage/profile.h"
#include "engine/choice.h"
#include "plan/plan.h"
#include "records/worker.h"
#include "spec/instances.h"
#include "stepper/stepper.h"

namespace harrow {

class InputCache;

/// The worker that searches `instances` for violations. `plan` and the hardware's pool must outlive it.
/// It goes on with `files`, if the rows were made with those.
std::unique_ptr<Worker> make_fuzz_worker(std::vector<Instance> instances, const Plan& plan,
                                         const Hardware& hardware, const RandomStream& stream,
                                         Profiles profiles = {}, StepperMaker stepper_maker = make_stepper,
                                         std::shared_ptr<InputCache> files = nullptr);

}  // namespace harrow

#pragma once
#include <cstdlib>
#define KNOB(name, value) ([] { static const float v = std::getenv("K_" #name) ? static_cast<float>(std::atof(std::getenv("K_" #name))) : static_cast<float>(value); return v; }())

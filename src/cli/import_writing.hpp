#pragma once

#include "cli/api.hpp"
#include "importer/step.hpp"

namespace berth::cli {

// Sends the step's object to Berth, and makes its verdict `imported` or `failed`.
void take_step(const Api& berth, importer::Step& step);

}  // namespace berth::cli

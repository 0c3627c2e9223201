#pragma once

namespace berth::shim {

// The process of a pause container. `program` ends with a null pointer, and may hold nothing else.
// Returns only on failure, with an exit code.
int run_pause(char** program);

}  // namespace berth::shim

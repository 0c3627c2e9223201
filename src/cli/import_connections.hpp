#pragma once

#include <vector>

#include "cli/session.hpp"

namespace berth::cli {

// The flags that say how to reach Nomad.
std::vector<Flag> source_flags();

// Neither has the other's token or certificates.
struct ImportConnections {
  Api nomad;  // It sends nothing but GET.
  Api berth;
};

// NOMAD_TOKEN and its kin go with NOMAD_ADDR: to Nomad if that is the address of -from, and otherwise to
// Berth. Fails unless the target is a Berth agent. `dial` is for tests.
Result<ImportConnections> connect_for_import(const Arguments& arguments, Console& console,
                                             const Dial& dial = {});

}  // namespace berth::cli

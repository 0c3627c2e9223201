#pragma once

#include "base/diagnostic.hpp"
#include "hcl/syntax.hpp"
#include "jobspec/place.hpp"
#include "model/job.hpp"

namespace berth::jobspec {

// A job in the API's JSON, bare or as {"Job": {...}}, and in `place` where its parts are. `root` is
// the document as hcl::parse_json() gives it. Meaningless if errors were reported.
Job decode_api_json(const hcl::Expression& root, Place& place, Diagnostics& diagnostics);

}  // namespace berth::jobspec

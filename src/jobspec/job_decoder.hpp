#pragma once

#include "hcl/evaluator.hpp"
#include "hcl/syntax.hpp"
#include "jobspec/block_reader.hpp"
#include "jobspec/place.hpp"
#include "model/job.hpp"

namespace berth::jobspec {

// The one job of a file, and in `place` where its parts are. Meaningless if errors were reported.
Job decode_job(const hcl::Body& file, const hcl::Scope& scope, hcl::Evaluator& evaluator, Dialect dialect,
               Place& place);

}  // namespace berth::jobspec

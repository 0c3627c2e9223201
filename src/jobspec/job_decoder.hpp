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

struct BlockVocabulary {
  std::string path;  // As in "job.group.task".
  const void* kind;  // The same for blocks of one kind, wherever they stand.
  std::vector<std::string> names;
};

// The arguments and blocks that each block of a job takes, as the decoder itself asks for them. A test holds
// docs/compatibility.md to this.
std::vector<BlockVocabulary> job_vocabulary();

}  // namespace berth::jobspec

#pragma once

#include <string>
#include <vector>

#include "cli/output.hpp"
#include "model/job_diff.hpp"

namespace berth::cli {

struct DiffLine {
  DiffType type = DiffType::none;
  std::string text;
};

// What is added or deleted whole is only named, unless `verbose` is set.
std::vector<DiffLine> diff_lines(const JobDiff& diff, bool verbose);

void show_diff(Output& output, const JobDiff& diff, bool verbose);

}  // namespace berth::cli

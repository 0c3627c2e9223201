#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "hcl/source.hpp"
#include "model/job_finding.hpp"

namespace berth::jobspec {

// Where a value was written, and where its parts were. The steps are those of a JobFinding's path.
// Case and underscores are ignored, so that "TaskGroups" in JSON is found as "task_groups".
class Place {
 public:
  // These add the part if it is not there.
  Place& operator[](std::string_view step);
  Place& operator[](size_t index) { return (*this)[std::to_string(index)]; }

  // Removes the part and returns it.
  Place take(std::string_view step);

  // The innermost part along `path` whose range is known, and how many steps lie beyond it.
  struct Nearest {
    hcl::Range range;
    size_t steps_left = 0;
    hcl::Range value_range;
  };
  Nearest nearest(std::string_view path) const;

  hcl::Range range;
  hcl::Range value_range;  // Of an argument's expression.

 private:
  std::map<std::string, Place> parts_;
};

class Locator {
 public:
  Locator(std::string file_name, Place job) : file_name_(std::move(file_name)), job_(std::move(job)) {}

  // An error at the place that a JobFinding's path names.
  Diagnostic error_at(std::string_view path, std::string problem, std::string hint = "",
                      const TextPosition& in_text = {}) const;

 private:
  std::string file_name_;
  Place job_;
};

}  // namespace berth::jobspec

#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "model/job_finding.hpp"

namespace berth::validation {

// Collects the findings of one job.
struct Collected {
  JobFindings findings;
  size_t errors = 0;
  size_t warnings = 0;
};

// Adds findings about one block of a job. A `field` is a path below that block, or "" for the block.
class Report {
 public:
  explicit Report(Collected& collected) : collected_(&collected) {}

  // For the block at `field`, which messages then mention as `label`.
  Report in(std::string_view field, std::string_view label) const;
  // For an item of the list at `field`, mentioned as `kind "name"`, or by its number if it has no name.
  Report in_item(std::string_view field, size_t index, std::string_view kind,
                 std::string_view name = "") const;
  // The same block, with errors turned into warnings.
  Report leniently() const;

  // Whether further errors would not be shown.
  bool is_full() const;

  void add(Severity severity, std::string_view field, std::string_view problem, std::string hint = "",
           TextPosition in_text = {}) const;
  void error(std::string_view field, std::string_view problem, std::string hint = "") const;
  void warn(std::string_view field, std::string_view problem, std::string hint = "") const;

  // A field by its member name and, where that differs, by the name that job files use.
  struct Field {
    Field(const char* name) : member(name), shown(name) {}
    Field(const char* member_name, const char* shown_name) : member(member_name), shown(shown_name) {}
    std::string_view member;
    std::string_view shown;
  };

  // Each returns whether the value is acceptable, and reports an error if not.
  bool require(Field field, std::string_view value) const;
  bool at_least(Field field, int64_t value, int64_t lowest) const;
  bool at_least(Field field, Duration value, Duration lowest) const;
  bool positive(Field field, Duration value) const;
  bool between(Field field, int64_t value, int64_t lowest, int64_t highest) const;
  // An empty choice is accepted, and not offered in the message.
  bool one_of(Field field, std::string_view value, std::initializer_list<std::string_view> choices) const;

 private:
  std::string path_to(std::string_view field) const;

  Collected* collected_;
  std::string path_;
  std::string subject_;
  bool lenient_ = false;
};

// Whether it has 1 to `longest` characters, each a letter, a digit or one of `others`.
bool is_plain_name(std::string_view name, std::string_view others, size_t longest = 128);

}  // namespace berth::validation

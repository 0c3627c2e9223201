#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "model/job.hpp"

// The one list of job fields that Berth parses and stores but does not act on. validate_job() applies
// it, and a test holds docs/compatibility.md to it. Whoever implements a field removes its row.
namespace berth {

enum class Handling {
  warn,    // The tasks run as they would with the field.
  refuse,  // They would run wrongly.
};

// The path below a defaulted block at which it uses the field, if it does.
template <class Block>
using UseFinder = std::optional<std::string> (*)(const Block&);

struct UnsupportedField {
  std::string_view name;  // As a job file spells it, after "job.", "group." or "task.".
  Handling handling;
  std::string_view effect;  // What happens, or would happen, without it.
  std::variant<UseFinder<Job>, UseFinder<TaskGroup>, UseFinder<Task>> find_use;
};

std::span<const UnsupportedField> unsupported_fields();

}  // namespace berth

#include <algorithm>

#include <fmt/core.h>

#include "tmpl/function.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/syntax.hpp"

namespace berth::tmpl {

Fault Program::fault_at(std::string_view place, Failure failure) const {
  const std::string_view before(source.data(), place.data());
  return {.line = static_cast<int>(std::ranges::count(before, '\n')) + 1,
          .column = static_cast<int>(count_codes(before.substr(before.rfind('\n') + 1))) + 1,
          .message = std::move(failure.message),
          .hint = std::move(failure.hint)};
}

std::string to_string(const Fault& fault) {
  return fmt::format("line {}: {}{}{}", fault.line, fault.message, fault.hint.empty() ? "" : "; ",
                     fault.hint);
}

std::vector<Fault> unsupported_calls(const Program& program) {
  std::vector<Fault> faults;
  for (const std::string_view name : program.unsupported) {
    faults.push_back(program.fault_at(name, not_supported(name)));
  }
  return faults;
}

}  // namespace berth::tmpl

#include "shim/program/oom_counter.hpp"

#include <string_view>

#include "shim/descriptor.hpp"
#include "shim/fields.hpp"

namespace berth::shim {

bool counts_oom_kills(const std::string& counter_path) {
  const std::string counters = read_file(counter_path);
  for (std::string_view rest = counters; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (take_until(line, ' ') == "oom_kill") return to_number(line).value_or(0) > 0;
  }
  return false;
}

}  // namespace berth::shim

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "process.hpp"

namespace berth::sim {

// How often each rare path was taken.
using Tally = std::map<std::string, uint64_t, std::less<>>;

// What happens in one run: its trace, its counters and the rules that were broken.
class Chronicle {
 public:
  using Reader = std::function<void(const std::string& line)>;

  explicit Chronicle(const Timeline& timeline) : timeline_(timeline) {}

  template <class... Args>
  void note(std::string_view who, fmt::format_string<Args...> format, Args&&... args) const {
    if (reader) write(who, fmt::format(format, std::forward<Args>(args)...));
  }

  template <class... Args>
  void violation(fmt::format_string<Args...> format, Args&&... args) {
    violations.push_back(fmt::format(format, std::forward<Args>(args)...));
    note("BROKEN", "{}", violations.back());
  }

  void count(std::string_view path, uint64_t times = 1);

  Reader reader;  // Of the trace. May be empty.
  Tally tally;
  std::vector<std::string> violations;

 private:
  void write(std::string_view who, std::string_view what) const;

  const Timeline& timeline_;
};

}  // namespace berth::sim

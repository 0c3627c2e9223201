#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace berth::cli {

// One declaration gives both the parsing and the help. The texts must outlive it, as literals do.
struct Flag {
  std::string_view name;     // Without the dash.
  std::string_view value;    // What the help calls its value, as in "path". Empty for a switch.
  std::string_view help;     // Sentences, wrapped when shown. Empty hides the flag from the help.
  std::string_view refusal;  // If set, using the flag is an error, and this says why.
};

enum class FlagOrder : uint8_t {
  anywhere,
  before_operands,  // For a command whose operands are another program's command line.
};

// What the user typed after the command's name.
class Arguments {
 public:
  // Go's notation: -name, --name, -name=value, -name value and -switch=false. Flags may also follow
  // positional arguments. A lone "-" is positional, and so is everything after "--".
  static Result<Arguments> parse(std::span<const Flag> flags, std::span<const std::string> words,
                                 FlagOrder order = FlagOrder::anywhere);

  const std::vector<std::string>& positional() const { return positional_; }
  bool wants_help() const { return wants_help_; }

  // Any flag may be repeated. all() gives every value in order; the others go by the last.
  bool given(std::string_view name) const;
  bool on(std::string_view name, bool otherwise = false) const;
  std::string text(std::string_view name, std::string_view otherwise = "") const;
  std::vector<std::string> all(std::string_view name) const;

  // As if the flag had been given last.
  void set(std::string_view name, std::string value) { values_.emplace_back(name, std::move(value)); }

  // Nothing if the flag was not given; an error if it is not a whole number from `lowest` up.
  Result<std::optional<int64_t>> integer(std::string_view name, int64_t lowest = 0) const;

 private:
  std::vector<std::pair<std::string, std::string>> values_;
  std::vector<std::string> positional_;
  bool wants_help_ = false;
};

}  // namespace berth::cli

#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"

namespace berth::config {

enum class Gravity {
  warning,
  blocks_start,  // The configuration is valid, as Nomad judges, but an agent cannot run with it.
  error,
};

// What is wrong with a configuration, and where each of its settings was written.
class Findings {
 public:
  // The name of a source whose text is a flag.
  static constexpr std::string_view command_line = "command line";

  // `path` is as in "client.reserved.cpu". The last place counts.
  void written_at(std::string path, const hcl::Range& range) { origins_[std::move(path)] = range; }
  // For a block that means something even when it is empty.
  bool was_written(std::string_view path) const { return origins_.contains(path); }

  void add(Gravity gravity, const hcl::Range& range, std::string problem, std::string hint = "");
  // At the place where `path`, or else the nearest block around it, was written.
  void add(Gravity gravity, std::string_view path, std::string problem, std::string hint = "");
  void add(Diagnostic diagnostic);

  bool has_errors() const { return berth::has_errors(diagnostics_); }

  // What blocks the start is a warning for the first and an error for the second.
  Diagnostics for_validation() const;
  Diagnostics for_start() const;

 private:
  void file(Gravity gravity, Diagnostic diagnostic);

  std::map<std::string, hcl::Range, std::less<>> origins_;
  Diagnostics diagnostics_;
  Diagnostics blockers_;
};

}  // namespace berth::config

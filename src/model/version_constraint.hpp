#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace berth {

// The two constraint operators that compare versions.
enum class VersionRules {
  version,  // Has "~>". A pre-release matches only a bound that is a pre-release of the same version.
  semver,   // Semantic Versioning 2.0: a pre-release simply sorts before its release.
};

// A list of bounds such as ">= 1.2, < 2.0", all of which must hold.
class VersionConstraint {
 public:
  static Result<VersionConstraint> parse(std::string_view text, VersionRules rules);

  // False if `version` is not a version.
  bool allows(std::string_view version) const;

 private:
  struct Version {
    std::vector<int64_t> numbers;  // As many as were written.
    std::string prerelease;
  };
  struct Bound {
    std::string comparison;
    Version version;
  };

  explicit VersionConstraint(VersionRules rules) : rules_(rules) {}

  static std::optional<Version> parse_version(std::string_view text);
  bool holds(const Bound& bound, const Version& version) const;

  VersionRules rules_;
  std::vector<Bound> bounds_;
};

}  // namespace berth

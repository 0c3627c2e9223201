#include "tzdb/system_zones.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <string>

#include <absl/time/internal/cctz/include/cctz/time_zone.h>

#include "base/text.hpp"

namespace berth::tzdb {
namespace {

// Abseil's copy of the cctz library, which reads zone files without the C library's one global zone.
namespace cctz = absl::time_internal::cctz;
namespace fs = std::filesystem;
using std::chrono::sys_seconds;

class Zone final : public TimeZone {
 public:
  explicit Zone(cctz::time_zone rules) : rules_(rules) {}

  std::chrono::seconds offset_at(sys_seconds time) const override {
    return std::chrono::seconds(rules_.lookup(time).offset);
  }

  std::optional<sys_seconds> next_change(sys_seconds time) const override {
    // A transition may change only the zone's abbreviation.
    for (cctz::time_zone::civil_transition step; rules_.next_transition(time, &step);) {
      const sys_seconds change =
          std::max<sys_seconds>(rules_.lookup(step.to).trans, time + std::chrono::seconds(1));
      if (offset_at(change) != offset_at(time)) return change;
      time = change;
    }
    return std::nullopt;
  }

 private:
  cctz::time_zone rules_;
};

// The library would also take a path to any file.
bool is_zone_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_+-").find(c) != std::string::npos;
  };
  return std::ranges::all_of(split(name, '/'), [&](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, is_allowed);
  });
}

fs::path database_directory() {
  const char* const chosen = std::getenv("TZDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return chosen != nullptr && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";
}

class SystemZones final : public TimeZones {
 public:
  Result<Ref<TimeZone>> find(std::string_view name) const override {
    if (name == "Local") return std::make_shared<const Zone>(cctz::local_time_zone());
    std::error_code ignored;
    if (!fs::is_directory(directory_, ignored)) {
      return make_error(ErrorKind::unavailable,
                        "time zone {} cannot be looked up, since there is no {}; install the tzdata package",
                        quote(name), directory_.string());
    }
    // The library remembers every name that it is asked for, so it is not asked for those of no file.
    cctz::time_zone rules;
    if (!is_zone_name(name) || !fs::is_regular_file(directory_ / name, ignored) ||
        !cctz::load_time_zone(std::string(name), &rules)) {
      return invalid(R"({} is not a time zone; names are as in "Europe/Rome" and "UTC")", quote(name));
    }
    return std::make_shared<const Zone>(rules);
  }

 private:
  fs::path directory_ = database_directory();
};

}  // namespace

Ref<TimeZones> system_zones() {
  return std::make_shared<const SystemZones>();
}

}  // namespace berth::tzdb

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shim/descriptor.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {

// One disk sector. The record is rewritten in place, which is atomic at that size and needs no free space.
inline constexpr size_t record_bytes = 512;

// How far a run has got. Times are nanoseconds since 1970, and zero until they have come.
struct RunRecord {
  int64_t format = format_version;
  std::string boot_id;
  int64_t pid = 0;
  int64_t start_ticks = 0;  // With `boot_id`, tells the process from a later one of the same number.
  int64_t started_at = 0;
  int64_t finished_at = 0;  // Set only once every process of the run is gone.
  int64_t exit_code = 0;
  int64_t signal = 0;
  std::string failed_step;  // Set if the program never ran.
  int64_t error_number = 0;
  std::string failed_path;    // What the step was about, if that is a mount. One line, and perhaps cut short.
  int64_t out_of_memory = 0;  // 1 if it failed after the kernel had killed for its memory limit.

  bool operator==(const RunRecord&) const = default;

  static void fields(auto& self, auto&& visit) {
    visit("format", self.format);
    visit("boot_id", self.boot_id);
    visit("pid", self.pid);
    visit("start_ticks", self.start_ticks);
    visit("started_at", self.started_at);
    visit("finished_at", self.finished_at);
    visit("exit_code", self.exit_code);
    visit("signal", self.signal);
    visit("failed_step", self.failed_step);
    visit("error_number", self.error_number);
    visit("failed_path", self.failed_path);
    visit("out_of_memory", self.out_of_memory);
  }
};

// Exactly record_bytes of text: a checksum line, then one field a line.
std::string format_record(const RunRecord& record);

// Nothing if it is damaged. The caller checks `format`.
std::optional<RunRecord> parse_record(std::string_view text);

// Does not sync.
bool write_record(const Descriptor& file, const RunRecord& record);

}  // namespace berth::shim

#pragma once

#include <cstdint>
#include <string>

#include <sys/types.h>

#include "base/result.hpp"
#include "base/time.hpp"
#include "runtime/descriptor.hpp"

namespace berth::agent {

// A file of whole lines. When it is too large or too old it is renamed, as in audit-NANOSECONDS.log.
class AuditFile {
 public:
  // Zero sets no limit.
  struct Options {
    std::string path;
    mode_t mode = 0600;
    int64_t rotate_bytes = 0;
    Duration rotate_after = 24h;
    int64_t most_archives = 0;
  };

  explicit AuditFile(Options options) : options_(std::move(options)) {}

  Status open(Timestamp now);
  // After a failure nothing of the line is left, and the next call opens the file anew.
  Status append(const std::string& line, Timestamp now);

 private:
  Status rotate(Timestamp now);
  void prune() const;
  Error trouble(std::string_view action) const;

  Options options_;
  Descriptor file_;
  Timestamp opened_at_;
};

}  // namespace berth::agent

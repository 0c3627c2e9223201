#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace berth::docker {

// Follows what an engine says while it pulls or loads an image: lines of JSON, in pieces of any size.
// Its status is 200 by then, so a failure is one of these lines.
class TransferReport {
 public:
  void take(std::string_view piece);
  void end() { take("\n"); }

  const std::string& problem() const { return problem_; }  // Empty if there was none.
  const std::string& loaded() const { return loaded_; }    // The name or ID of an archive's first image.

  // "2 of 5 layers, 12 of 80 MiB"
  std::string progress() const;

 private:
  struct Layer {
    int64_t bytes = 0;
    int64_t total_bytes = 0;
    bool complete = false;
  };

  void take_line(std::string_view line);

  std::string unfinished_line_;
  std::map<std::string, Layer> layers_;
  std::string problem_;
  std::string loaded_;
};

enum class PullFault : uint8_t { denied, missing, passing };

// Engines pass on a registry's refusal only as text.
PullFault classify_pull_fault(std::string_view message);

}  // namespace berth::docker

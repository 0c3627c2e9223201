#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "model/requests.hpp"

// Making sense of files and logs as they arrive.
namespace berth::cli {

inline constexpr size_t max_frame_bytes = size_t{16} << 20;
inline constexpr int64_t max_tail_bytes = int64_t{256} << 20;

// Splits a stream of JSON objects, however it is cut into pieces.
class FrameReader {
 public:
  // The frames that `piece` completes.
  Result<std::vector<StreamFrame>> feed(std::string_view piece);
  bool within_frame() const { return depth_ > 0; }

 private:
  // Whether `next` ends the frame.
  bool advance(char next);

  std::string frame_;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Gives the last `bytes` of something, or all of it if it is shorter.
using ReadEnd = std::function<Result<std::string>(int64_t bytes)>;

// Exactly the last `lines` lines. It reads more and more of the end until it has them.
Result<std::string> last_lines(int64_t lines, const ReadEnd& read_end);

}  // namespace berth::cli

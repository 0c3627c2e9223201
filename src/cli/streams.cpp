#include "cli/streams.hpp"

#include <cctype>
#include <optional>

#include "cli/api.hpp"
#include "cli/layout.hpp"

namespace berth::cli {
namespace {

constexpr int64_t first_tail_bytes = 16384;

// Nothing if `text` does not reach back to the line before them.
std::optional<size_t> start_of_last(std::string_view text, int64_t lines) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (; lines > 0; --lines) {
    const size_t newline = text.rfind('\n');
    if (newline == std::string_view::npos) return {};
    text = text.substr(0, newline);
  }
  return text.size() + 1;
}

}  // namespace

bool FrameReader::advance(char next) {
  if (escaped_) {
    escaped_ = false;
  } else if (in_string_) {
    escaped_ = next == '\\';
    in_string_ = next != '"';
  } else if (next == '"') {
    in_string_ = true;
  } else if (next == '{') {
    ++depth_;
  } else if (next == '}') {
    return --depth_ == 0;
  }
  return false;
}

Result<std::vector<StreamFrame>> FrameReader::feed(std::string_view piece) {
  std::vector<StreamFrame> frames;
  for (const char next : piece) {
    if (!within_frame() && std::isspace(static_cast<unsigned char>(next)) != 0) continue;
    if (!within_frame() && next != '{')
      return failure("the agent sent something other than a frame of the stream");
    frame_ += next;
    if (!advance(next)) continue;
    Result<StreamFrame> frame = decode<StreamFrame>(frame_);
    if (!frame) return frame.error();
    frames.push_back(*std::move(frame));
    frame_.clear();
  }
  if (frame_.size() > max_frame_bytes)
    return failure("the agent sent a frame larger than {}", format_bytes(max_frame_bytes));
  return frames;
}

Result<std::string> last_lines(int64_t lines, const ReadEnd& read_end) {
  if (lines == 0) return "";
  for (int64_t bytes = first_tail_bytes; bytes <= max_tail_bytes; bytes *= 4) {
    Result<std::string> end = read_end(bytes);
    if (!end) return end;
    if (const std::optional<size_t> start = start_of_last(*end, lines)) return end->substr(*start);
    if (std::ssize(*end) < bytes) return end;
  }
  return make_error(ErrorKind::too_large, "those lines take more than {}; use -c to ask for bytes",
                    format_bytes(max_tail_bytes));
}

}  // namespace berth::cli

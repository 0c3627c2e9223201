#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// As much of HTTP, JSON and Docker's streams as a shim needs. The agent's libraries are too heavy for it.
namespace berth::shim {

// Reads one HTTP reply from bytes that arrive in any pieces.
class ReplyReader {
 public:
  using Sink = std::function<void(std::string_view body, bool ends_chunk)>;

  // False if it is not HTTP.
  bool feed(std::string_view bytes, const Sink& sink);

  int status() const { return part_ == Part::head ? 0 : status_; }
  bool is_done() const { return part_ == Part::done; }
  // Whether the end of the connection leaves a whole reply.
  bool may_end() const { return part_ == Part::done || part_ == Part::rest; }

 private:
  enum class Part : uint8_t { head, sized, chunk_size, chunk, rest, done };

  bool take_line(std::string_view line);
  bool take_head_line(std::string_view line);

  Part part_ = Part::head;
  std::string line_;
  int status_ = 0;
  bool chunked_ = false;
  std::optional<size_t> left_;
};

enum class Stream : uint8_t { out, err };

// Without a terminal, an engine sends both streams as frames, each after a header of eight bytes.
class FrameReader {
 public:
  using Sink = std::function<void(Stream, std::string_view bytes, bool ends_frame)>;

  void feed(std::string_view bytes, const Sink& sink);

 private:
  std::string header_;
  char kind_ = 0;
  size_t left_ = 0;
};

// The text of a member's value, with the quotes if it is a string. Empty if there is no such member.
std::string_view json_member(std::string_view object, std::string_view name);

// RFC 3339, as nanoseconds since 1970.
std::optional<int64_t> parse_time(std::string_view text);

}  // namespace berth::shim

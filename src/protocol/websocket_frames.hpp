#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

// WebSocket (RFC 6455) as bytes, with no I/O, so that it can be spoken over any two-way exchange.
namespace berth::protocol::websocket {

inline constexpr size_t max_message_bytes = size_t{4} << 20;

enum class Opcode : uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };
enum class CloseCode : uint16_t { normal = 1000, protocol_error = 1002, too_large = 1009, failure = 1011 };

struct Message {
  Opcode opcode = Opcode::text;
  std::string payload;
  bool operator==(const Message&) const = default;
};

// The Sec-WebSocket-Accept that answers a Sec-WebSocket-Key.
std::string accept_key(std::string_view key);

// One frame. The side that has dialled must give a random `mask`, and the other none.
std::string encode(const Message& message, std::optional<uint32_t> mask = std::nullopt);

// The reason is cut to what a frame can hold.
Message closing(CloseCode code, std::string_view reason = "");
std::string_view reason_of(const Message& close);

// Reads messages from bytes that arrive in any pieces.
class Decoder {
 public:
  enum class From : uint8_t { client, server };

  explicit Decoder(From from) : masked_(from == From::client) {}

  void add(std::string_view bytes);
  // Nothing until more bytes come. After an error the stream is of no further use.
  Result<std::optional<Message>> next();

 private:
  struct Frame {
    bool is_last = false;
    Message part;
  };

  Result<std::optional<Frame>> next_frame();

  bool masked_;
  std::string input_;
  size_t offset_ = 0;
  std::optional<Message> unfinished_;
};

}  // namespace berth::protocol::websocket

#include "protocol/websocket_frames.hpp"

#include <array>
#include <span>
#include <utility>

#include <openssl/sha.h>

#include "base/base64.hpp"

namespace berth::protocol::websocket {
namespace {

constexpr unsigned last_bit = 0x80;
constexpr unsigned reserved_bits = 0x70;
constexpr unsigned mask_bit = 0x80;
constexpr size_t mask_bytes = 4;
constexpr size_t code_bytes = 2;
constexpr size_t max_short_length = 125;  // Also the limit of a control frame.
constexpr size_t two_bytes_follow = 126;
constexpr size_t eight_bytes_follow = 127;

std::string big_endian(uint64_t number, size_t width) {
  std::string bytes;
  while (width-- > 0) {
    bytes += static_cast<char>(number >> (8 * width));
  }
  return bytes;
}

uint64_t number_in(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) {
    number = number << 8 | static_cast<unsigned char>(byte);
  }
  return number;
}

void apply_mask(std::span<char> payload, std::string_view mask) {
  for (size_t i = 0; i < payload.size(); ++i) {
    payload[i] = static_cast<char>(payload[i] ^ mask[i % mask_bytes]);
  }
}

bool is_control(Opcode opcode) {
  return opcode >= Opcode::close;
}

bool is_known(Opcode opcode) {
  return opcode <= Opcode::binary || (is_control(opcode) && opcode <= Opcode::pong);
}

Error too_large() {
  return make_error(ErrorKind::too_large, "a message exceeds the limit of {} bytes", max_message_bytes);
}

}  // namespace

std::string accept_key(std::string_view key) {
  const std::string salted = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(), digest.data());
  return base64_encode({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::string encode(const Message& message, std::optional<uint32_t> mask) {
  const size_t size = message.payload.size();
  const unsigned flag = mask ? mask_bit : 0;
  std::string frame = big_endian(last_bit | static_cast<unsigned>(message.opcode), 1);
  if (size <= max_short_length) {
    frame += big_endian(flag | size, 1);
  } else if (size <= UINT16_MAX) {
    frame += big_endian(flag | two_bytes_follow, 1) + big_endian(size, 2);
  } else {
    frame += big_endian(flag | eight_bytes_follow, 1) + big_endian(size, 8);
  }
  const std::string key = mask ? big_endian(*mask, mask_bytes) : "";
  frame.append(key).append(message.payload);
  if (mask) apply_mask(std::span(frame).last(size), key);
  return frame;
}

Message closing(CloseCode code, std::string_view reason) {
  size_t length = max_short_length - code_bytes;
  // A reader rejects half a UTF-8 character.
  while (length > 0 && length < reason.size() && (reason[length] & 0xC0) == 0x80) {
    --length;
  }
  return {Opcode::close,
          big_endian(static_cast<uint16_t>(code), code_bytes).append(reason.substr(0, length))};
}

std::string_view reason_of(const Message& close) {
  return close.payload.size() > code_bytes ? std::string_view(close.payload).substr(code_bytes) : "";
}

void Decoder::add(std::string_view bytes) {
  input_.erase(0, std::exchange(offset_, 0)).append(bytes);
}

Result<std::optional<Message>> Decoder::next() {
  while (true) {
    Result<std::optional<Frame>> frame = next_frame();
    if (!frame) return frame.error();
    if (!*frame) return std::nullopt;
    auto& [is_last, part] = **frame;
    if (is_control(part.opcode)) return std::move(part);

    if (unfinished_.has_value() != (part.opcode == Opcode::continuation)) {
      return invalid("the frames of a WebSocket message are out of order");
    }
    if (unfinished_) {
      unfinished_->payload += part.payload;
    } else {
      unfinished_ = std::move(part);
    }
    if (unfinished_->payload.size() > max_message_bytes) return too_large();
    if (is_last) return std::exchange(unfinished_, std::nullopt);
  }
}

Result<std::optional<Decoder::Frame>> Decoder::next_frame() {
  const std::string_view bytes = std::string_view(input_).substr(offset_);
  if (bytes.size() < 2) return std::nullopt;
  const auto first = static_cast<unsigned char>(bytes[0]);
  const auto second = static_cast<unsigned char>(bytes[1]);
  Frame frame{.is_last = (first & last_bit) != 0, .part = {.opcode = static_cast<Opcode>(first & 0x0F)}};
  uint64_t length = second & ~mask_bit;
  if ((first & reserved_bits) != 0 || !is_known(frame.part.opcode) ||
      (is_control(frame.part.opcode) && (!frame.is_last || length > max_short_length))) {
    return invalid("a WebSocket frame is malformed");
  }
  if (((second & mask_bit) != 0) != masked_)
    return invalid("a client masks its frames, and a server does not");

  size_t length_bytes = 0;
  if (length > max_short_length) length_bytes = length == two_bytes_follow ? 2 : 8;
  const size_t head_bytes = 2 + length_bytes + (masked_ ? mask_bytes : 0);
  if (bytes.size() < head_bytes) return std::nullopt;
  if (length_bytes > 0) length = number_in(bytes.substr(2, length_bytes));
  if (length > max_message_bytes) return too_large();
  if (bytes.size() < head_bytes + length) return std::nullopt;

  frame.part.payload = bytes.substr(head_bytes, length);
  if (masked_) apply_mask(frame.part.payload, bytes.substr(head_bytes - mask_bytes, mask_bytes));
  offset_ += head_bytes + length;
  return frame;
}

}  // namespace berth::protocol::websocket

#include "protocol/websocket_frames.hpp"

#include <vector>

#include <gtest/gtest.h>

namespace berth::protocol::websocket {
namespace {

using namespace std::string_literals;

Result<std::vector<Message>> decode_bytewise(std::string_view bytes, Decoder::From from) {
  Decoder decoder(from);
  std::vector<Message> messages;
  for (const char& byte : bytes) {
    decoder.add({&byte, 1});
    const auto message = decoder.next();
    if (!message) return message.error();
    if (*message) messages.push_back(**message);
  }
  return messages;
}

TEST(WebSocketFrames, MatchTheExamplesOfTheRfc) {
  EXPECT_EQ(accept_key("dGhlIHNhbXBsZSBub25jZQ=="), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
  EXPECT_EQ(encode({Opcode::text, "Hello"}), "\x81\x05Hello");
  EXPECT_EQ(encode({Opcode::text, "Hello"}, 0x37fa213d), "\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58");
}

TEST(WebSocketFrames, EveryFormOfLengthComesBack) {
  for (const size_t size : {0, 125, 126, 65535, 65536}) {
    const Message message{Opcode::binary, std::string(size, 'x')};
    EXPECT_EQ(*decode_bytewise(encode(message, 0x01020304), Decoder::From::client), std::vector{message});
  }
}

TEST(WebSocketFrames, APingMayInterruptAMessage) {
  const std::vector<Message> expected = {{Opcode::ping, ""}, {Opcode::text, "Hello"}};
  EXPECT_EQ(*decode_bytewise("\x01\x03Hel\x89\x00\x80\x02lo"s, Decoder::From::server), expected);
}

TEST(WebSocketFrames, NonsenseIsRefused) {
  for (const std::string& bytes : {"\x80\x00"s, "\x01\x00\x81\x00"s, "\xC1\x00"s, "\x83\x00"s, "\x09\x00"s}) {
    EXPECT_FALSE(decode_bytewise(bytes, Decoder::From::server));
  }
  EXPECT_FALSE(decode_bytewise("\x81\x00"s, Decoder::From::client));
  EXPECT_EQ(decode_bytewise("\x82\x7f" + std::string(8, '\xff'), Decoder::From::server).error().kind,
            ErrorKind::too_large);
}

TEST(WebSocketFrames, AReasonIsCutBetweenCharacters) {
  EXPECT_EQ(reason_of(closing(CloseCode::failure, std::string(122, 'a') + "é")), std::string(122, 'a'));
}

}  // namespace
}  // namespace berth::protocol::websocket

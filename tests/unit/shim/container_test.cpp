#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "shim/engine_syntax.hpp"
#include "shim/log_splice.hpp"

namespace berth::shim {
namespace {

using namespace std::string_view_literals;

constexpr int64_t second = 1'000'000'000;

TEST(EngineSyntax, RepliesAndFramesMayBeCutAnywhere) {
  constexpr std::string_view reply =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
      "b\r\n\1\0\0\0\0\0\0\3ab\n\r\n"
      "14\r\n\3\0\0\0\0\0\0\2no\2\0\0\0\0\0\0\2c\n\r\n0\r\n\r\n"sv;
  for (size_t cut = 1; cut < reply.size(); ++cut) {
    ReplyReader reader;
    FrameReader frames;
    std::array<std::string, 2> streams;
    const auto unframe = [&](std::string_view body, bool) {
      frames.feed(body, [&](Stream from, std::string_view bytes, bool) { streams[size_t(from)] += bytes; });
    };
    ASSERT_TRUE(reader.feed(reply.substr(0, cut), unframe) && reader.feed(reply.substr(cut), unframe));
    EXPECT_TRUE(reader.is_done());
    EXPECT_EQ(streams[0] + "|" + streams[1], "ab\n|c\n") << cut;
  }
}

TEST(EngineSyntax, ACutReplyIsNotWhole) {
  const auto may_end = [](std::string_view text) {
    ReplyReader reader;
    return reader.feed(text, [](std::string_view, bool) {}) && reader.may_end();
  };
  EXPECT_FALSE(may_end("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n{}"));
  EXPECT_FALSE(may_end("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"));
  EXPECT_FALSE(may_end("SSH-2.0\r\n\r\n"));
  EXPECT_TRUE(may_end("HTTP/1.1 204 No Content\r\n\r\n"));
  EXPECT_TRUE(may_end("HTTP/1.1 101 UPGRADED\r\n\r\nanything"));
}

TEST(EngineSyntax, AMemberIsNotFoundInsideAnother) {
  const std::string_view json =
      R"({"Args":["\"State\":{","}"],"Labels":{"State":1}, "State" : {"Pid":7,"OOMKilled":true}})";
  EXPECT_EQ(json_member(json_member(json, "State"), "Pid"), "7");
  EXPECT_EQ(json_member(json_member(json, "State"), "OOMKilled"), "true");
  EXPECT_EQ(json_member(json, "Pid"), "");
  EXPECT_EQ(json_member(json.substr(0, json.size() - 3), "State"), "");
}

TEST(EngineSyntax, Times) {
  EXPECT_EQ(parse_time("2001-09-09T01:46:40.000000005Z"), (second * second) + 5);
  EXPECT_EQ(parse_time("2001-09-09T03:46:40+02:00"), second * second);
  for (const char* text :
       {"", "12345", "2001-09-09T01:46:40", "2001-13-09T01:46:40Z", "0001-01-01T00:00:00Z"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

struct Splice : testing::Test {
  void entry(int seconds, std::string_view text) {
    splice.replay(fmt::format("1970-01-01T00:00:{:02}Z {}", seconds, text), true);
  }

  // The connection breaks in the 30th second.
  void live_then_break(std::string_view text) {
    splice.live(text, 20 * second);
    splice.live_ended(30 * second);
    splice.begin_replay();
  }

  std::string log;
  LogSplice splice{[this](std::string_view bytes) { log += bytes; }};
};

TEST_F(Splice, RecoversWhatWasOnItsWayAtTheBreak) {
  live_then_break("1\n2\n3\n4\n5\n6\n");
  for (int line = 2; line <= 8; ++line) {
    entry(20, fmt::format("{}\n", line));
  }
  entry(40, "9\n");
  EXPECT_EQ(log, "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
}

TEST_F(Splice, TellsEqualLinesApartByTime) {
  live_then_break("x\nx\nx\nx\nx\nx\n");
  for (const int seconds : {20, 20, 20, 20, 20, 20, 31, 32}) {
    entry(seconds, "x\n");
  }
  splice.settle();
  EXPECT_EQ(log.size(), 2 * 8);
}

TEST_F(Splice, FinishesALineThatWasBegun) {
  live_then_break("one\ntw");
  entry(20, "one\n");
  entry(40, "two\n");
  EXPECT_EQ(log, "one\ntwo\n");
}

TEST_F(Splice, RepeatsNothingIfTheEngineLostItsLastLines) {
  live_then_break("1\n2\n3\n");
  entry(20, "1\n");
  entry(20, "2\n");
  entry(41, "4\n");
  EXPECT_EQ(log, "1\n2\n3\n4\n");
}

TEST_F(Splice, RepeatsNothingThatTheEngineLoggedLate) {
  live_then_break("1\n2\n");
  entry(20, "1\n");
  entry(31, "2\n");
  entry(31, "3\n");
  EXPECT_EQ(log, "1\n2\n3\n");
}

TEST_F(Splice, GoesOnAfterASecondBreak) {
  live_then_break("");
  entry(25, "1\n");
  entry(40, "lo");
  entry(40, "ng\n");
  splice.begin_replay();
  entry(25, "1\n");
  entry(40, "lo");
  entry(40, "ng\n");
  entry(40, "3\n");
  splice.settle();
  EXPECT_EQ(log, "1\nlong\n3\n");
}

}  // namespace
}  // namespace berth::shim

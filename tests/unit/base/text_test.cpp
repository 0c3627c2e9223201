#include "base/text.hpp"

#include <gtest/gtest.h>

#include "base/base64.hpp"
#include "base/diagnostic.hpp"
#include "base/suggest.hpp"
#include "base/time.hpp"
#include "base/utf8.hpp"

namespace berth {
namespace {

TEST(Durations, RoundTripInGoNotation) {
  for (const char* text : {"0s", "12ns", "1.5µs", "250ms", "1.5s", "2m0s", "1h30m0s", "-3s"}) {
    EXPECT_EQ(format_duration(*parse_duration(text)), text);
  }
  EXPECT_EQ(*parse_duration("1.5h"), 90min);
  EXPECT_EQ(*parse_duration(".5s"), 500ms);
}

TEST(Durations, RefusesWhatGoRefuses) {
  for (const char* text : {"", "5", "5 s", "1d", "s", ".s", "9999999h", "99999999999999999999ns"}) {
    EXPECT_FALSE(parse_duration(text).ok()) << text;
  }
}

TEST(Timestamps, ConvertToUtc) {
  EXPECT_EQ(format_timestamp(*parse_timestamp("2024-02-29T23:30:00.250-01:00")), "2024-03-01T00:30:00.25Z");
  EXPECT_EQ(*parse_timestamp(format_timestamp({})), Timestamp{});
  EXPECT_FALSE(parse_timestamp("2023-02-29T00:00:00Z").ok());
  EXPECT_FALSE(parse_timestamp("9999-01-01T00:00:00Z").ok());
}

TEST(Base64, MatchesTheRfcVectors) {
  EXPECT_EQ(base64_encode("f"), "Zg==");
  EXPECT_EQ(base64_encode("fooba"), "Zm9vYmE=");
  EXPECT_EQ(base64_decode("Zm9v\nYmFy"), "foobar");
  EXPECT_EQ(base64_decode("Zm9"), std::nullopt);
  EXPECT_EQ(base64_decode("Z=9v"), std::nullopt);
}

TEST(Utf8, RoundTripsAndRefusesOverlongForms) {
  for (const char32_t code : {U'a', U'é', U'€', U'😀'}) {
    std::string text;
    append_utf8(text, code);
    EXPECT_EQ(first_code_point(text).code, code);
  }
  EXPECT_FALSE(is_valid_utf8("\xe0\x80\x80"));
  EXPECT_FALSE(is_valid_utf8("\xed\xa0\x80"));
}

TEST(Text, QuoteKeepsControlCharactersOffTheTerminal) {
  EXPECT_EQ(quote("a\"\n\x1b"), R"("a\"\n\x1b")");
  EXPECT_LT(quote(std::string(10'000, 'x')).size(), 210U);
}

TEST(Suggestions, NameOnlyWhatIsClose) {
  const std::vector<std::string> names{"count", "memory", "cpu"};
  EXPECT_EQ(did_you_mean("memroy", names), "did you mean \"memory\"?");
  EXPECT_EQ(did_you_mean("CPU", names), "did you mean \"cpu\"?");
  EXPECT_EQ(did_you_mean("disk", names), "");
}

TEST(Diagnostics, PointAtTheColumn) {
  const Diagnostics found{{{"web.nomad", 12, 3}, "unknown argument", "remove it", "\t cont = 1"}};
  EXPECT_EQ(render(found),
            "web.nomad:12:3: unknown argument; remove it\n"
            "   12 | \t cont = 1\n"
            "      | \t ^\n");
}

}  // namespace
}  // namespace berth

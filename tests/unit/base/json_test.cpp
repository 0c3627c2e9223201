#include "base/json.hpp"

#include <gtest/gtest.h>

#include "base/rare_text.hpp"

namespace berth {
namespace {

enum class Cause { job_register, node_update };
BOOST_DESCRIBE_ENUM(Cause, job_register, node_update)

struct Part {
  std::optional<int> memory_mb;
  uint16_t port = 0;
};
BOOST_DESCRIBE_STRUCT(Part, (), (memory_mb, port))

struct Sample {
  std::string id;
  std::string secret;
  std::string derived;
  int limit = 5;
  Cause cause = Cause::job_register;
  Timestamp create_time;
  StringList tags;
  std::vector<Part> parts;
  RawJson config;
  Bytes payload;
};
BOOST_DESCRIBE_STRUCT(Sample, (),
                      (id, secret, derived, limit, cause, create_time, tags, parts, config, payload))
BERTH_FIELD(Sample, secret, .internal = true)
BERTH_FIELD(Sample, derived, .api_only = true)
BERTH_FIELD(Sample, create_time, .unix_nanos = true)
BERTH_FIELD(Sample, payload, .wire = "Data", .omit_empty = true)

struct Note {
  RareText said;
  RareText unsaid;
};
BOOST_DESCRIBE_STRUCT(Note, (), (said, unsaid))

TEST(Json, ARareTextIsAStringLikeAnyOther) {
  const Note note = *from_json<Note>(R"({"Said":"hello","Unsaid":""})");
  EXPECT_EQ(to_json(Note(note)), R"({"Said":"hello","Unsaid":""})");
  EXPECT_EQ(to_json(note, JsonStyle::stored), R"({"Said":"hello"})");
}

TEST(Json, ApiStyleShowsEveryFieldButInternalOnes) {
  const Sample sample{.id = "a", .secret = "s", .derived = "d", .create_time = Timestamp(7ns)};
  EXPECT_EQ(to_json(sample), R"({"ID":"a","Derived":"d","Limit":5,"Cause":"job-register","CreateTime":7,)"
                             R"("Tags":null,"Parts":[],"Config":null})");
}

TEST(Json, StoredStyleKeepsAZeroThatIsNotTheDefault) {
  const Sample sample{.secret = "s", .derived = "d", .limit = 0};
  const std::string stored = to_json(sample, JsonStyle::stored);
  EXPECT_EQ(stored, R"({"Secret":"s","Limit":0,"Cause":"job-register"})");
  EXPECT_EQ(from_json<Sample>(stored)->limit, 0);
}

TEST(Json, ReadsAsGoDoes) {
  const auto sample = from_json<Sample>(
      R"({"parts":[{"MEMORYMB":3}],"id":"x","Limit":null,"New":1,"Tags":[],"Data":"aGk=","Config":{"b":1,"a":[2.5]}})");
  ASSERT_TRUE(sample.ok());
  EXPECT_EQ(sample->id, "x");
  EXPECT_EQ(sample->limit, 5);
  EXPECT_EQ(sample->parts.at(0).memory_mb, 3);
  EXPECT_EQ(sample->payload.data, "hi");
  EXPECT_EQ(sample->config.text, R"({"a":[2.5],"b":1})");
  EXPECT_EQ(to_json(sample->tags), "[]");
}

TEST(Json, AMismatchNamesItsPath) {
  EXPECT_EQ(from_json<Sample>(R"({"Parts":[{},{"MemoryMB":"many"}]})").error().message,
            R"(Parts[1].MemoryMB: expected a whole number, got the string "many")");
  EXPECT_EQ(from_json<Sample>(R"({"Parts":[{"Port":70000}]})").error().message,
            "Parts[0].Port: expected a whole number from 0 to 65535, got 70000");
}

TEST(Json, RefusesMalformedAndDeepDocuments) {
  EXPECT_FALSE(from_json<Sample>(R"({"ID":"a"} x)").ok());
  EXPECT_FALSE(from_json<Sample>("").ok());
  EXPECT_EQ(from_json<Sample>(std::string(100'000, '[')).error().message,
            "JSON is nested deeper than 128 levels");
}

TEST(Json, EscapesAndRepairsText) {
  EXPECT_EQ(to_json(std::string("a\"\\\n\x01é\xff")), "\"a\\\"\\\\\\n\\u0001é\ufffd\"");
}

TEST(Json, Indents) {
  EXPECT_EQ(indent_json(R"({"a":[1,{}],"b":"x,\"{"})", 1),
            "{\n \"a\": [\n  1,\n  {}\n ],\n \"b\": \"x,\\\"{\"\n}");
}

}  // namespace
}  // namespace berth

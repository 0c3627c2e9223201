#include "hcl/hcl1.hpp"

#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "hcl/value_json.hpp"
#include "support.hpp"

namespace berth::hcl {
namespace {

using testing::StartsWith;

Body parse_text(std::string_view text) {
  Diagnostics diagnostics;
  Body body = parse_hcl1(load_source("f", text, diagnostics), diagnostics);
  EXPECT_EQ(render(diagnostics), "");
  return body;
}

TEST(Hcl1, ReadsWhatPeopleWrite) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"(a = { "b.c" = 1, d.e-f = true g = "x" })", R"(a = {b.c=1 d.e-f=true g="x"})"},
      {"p \"x\" y\n{\n}\np { }, a =\n 1 a = 2", R"(a=1 a=2 p "x" "y" {} p {})"},
      {"a = [0x10, 010, -1.5e3, .5,, 0,]", "a=[16,8,-1500,0.5,0]"},
      {"a = [{ b = 1 }, { b = 2 }] c = [] d = [1, { e { } }]", R"(c=[] d=[1,{"e":{}}] a = {b=1} a = {b=2})"},
      {R"(a = "${b "c" {d}} %{e} $${f}")", R"(a="${b \"c\" {d}} %{e} $${f}")"},
      {R"(a = "\x41\101\u00e9\t")", R"(a="AAé\t")"},
      {"a = <<E\n ${x}\nnotE\nE\nb = <<-E\n  x\n   y\n  E", R"(a=" ${x}\nnotE\n" b="x\n y\n")"},
      {R"( {"a": {"b": [1, null]}, "c": [{"d": "\u00e9"}, {}]})", R"(a = {b=[1,null]} c = {d="é"} c = {})"},
  };
  for (const auto& [text, expected] : cases) {
    const Outcome outcome = run_agent_config(text);
    EXPECT_EQ(outcome.messages(), "") << text;
    EXPECT_EQ(outcome.content, expected);
  }
}

TEST(Hcl1, JsonMayEndItsListsWithAComma) {
  const Outcome outcome = run_agent_config(R"({"a": [1, 2,], "b": {"c": 3,},})");
  EXPECT_FALSE(has_errors(outcome.diagnostics)) << outcome.messages();
  EXPECT_EQ(outcome.content, run_agent_config(R"({"a": [1, 2], "b": {"c": 3}})").content);
}

TEST(Hcl1, NamesEachFaultOnce) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a = var.x", "f:1:5: expected a value, found \"var\"; this file is read as HCL1"},
      {"a = file(\"x\")", "f:1:5: expected a value, found \"file\"; this file is read as HCL1"},
      {"a = True", "f:1:5: expected a value, found \"True\"; write true in lower case"},
      {"a = word\nb = 1", "f:1:5: expected a value, found \"word\"; a string needs quotes"},
      {"a = 10.0.0.1", "f:1:5: \"10.0.0.1\" is not a number"},
      {"a = 08", "f:1:5: \"08\" is not a number"},
      {"a = [1 2]", "f:1:8: expected a comma"},
      {"a = “x”", "f:1:5: expected a value, found the curly quote"},
      {"a {\n  b = 1\n", "f:1:1: this block is never closed"},
      {"a = \"\\x", "f:1:6: this is not a valid escape"},
      {"{\n\"a\": 1,\n}", "f:2:7: warning: JSON takes no comma after the last item"},
      {"{\"a\": 01}", "f:1:7: this number is malformed"},
  };
  for (const auto& [text, expected] : cases) {
    const Outcome outcome = run_agent_config(text);
    EXPECT_THAT(outcome.messages(), StartsWith(expected));
    EXPECT_EQ(outcome.diagnostics.size(), 1U) << outcome.messages();
  }
}

TEST(Hcl1, NestedBlocksCanStandForLabels) {
  const Body body = parse_text("{\"plugin\": {\n\"a\": {\"x\": 1}, \"b\": {}}}");
  const std::vector<Block> plugins = with_labels(body.blocks.at(0), 1);
  ASSERT_EQ(plugins.size(), 2U);
  EXPECT_EQ(plugins[0].labels.at(0).range.position(), (SourcePos{"f", 2, 1}));
  EXPECT_NE(plugins[0].body.find_attribute("x"), nullptr);
  EXPECT_EQ(plugins[1].labels.at(0).text, "b");
}

TEST(Hcl1, ABodyCanStandForAMap) {
  const std::optional<Value> value =
      constant_value(*body_as_expression(parse_text("a = 1 b c { d = 2 } e { } e { }")));
  EXPECT_EQ(*value_to_json(value.value_or(Value())), R"({"a":1,"b":{"c":{"d":2}},"e":[{},{}]})");
}

TEST(Hcl1, AJobFileKeepsTheLastSetting) {
  const Outcome outcome = run_file("j { a = 1, a = \"${var.x}\" env = { b = 2 } }", {}, {.hcl1 = true});
  EXPECT_EQ(outcome.content, R"(j {a="${var.x}" env = {b=2}})");
  EXPECT_THAT(outcome.messages(), StartsWith("f:1:5: warning: \"a\" is set again"));
}

}  // namespace
}  // namespace berth::hcl

#include "hcl/limits.hpp"

#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "hcl/dynamic.hpp"
#include "support.hpp"

namespace berth::hcl {
namespace {

using testing::HasSubstr;

constexpr size_t far_too_deep = 20'000;

// Locals l0 to lN, where each is `step` with @ standing for the one before.
std::string chain(const std::string& first, const std::string& step, int length) {
  std::string text = "locals {\n";
  for (int index = length; index > 0; --index) {
    text += fmt::format("l{} = ", index);
    for (const char symbol : step) {
      text += symbol == '@' ? fmt::format("local.l{}", index - 1) : std::string(1, symbol);
    }
    text += '\n';
  }
  return text + fmt::format("l0 = {}\n}}\nx = local.l{}\n", first, length);
}

void expect_refusal(const Outcome& outcome, const std::string& reason, std::string_view input) {
  EXPECT_THAT(outcome.messages(), HasSubstr(reason)) << input.substr(0, 80);
  EXPECT_EQ(outcome.diagnostics.size(), 1U) << input.substr(0, 80);
}

TEST(Limits, DeepSyntaxIsRefused) {
  for (const char* piece : {"(", "[", "{a=", "-", "!", "f(", "\"${", "1+", "1?1:", "a[", "[for a in "}) {
    expect_refusal(run_file("x = " + repeated(piece, far_too_deep) + "1"), "nested deeper", piece);
  }
  for (const char* piece : {".a", "[0]", "[*]", ".0"}) {
    expect_refusal(run_file("x = a" + repeated(piece, far_too_deep)), "nested deeper", piece);
  }
  expect_refusal(run_file("x = \"" + repeated("%{if true}", 1000) + "\""), "nested deeper", "if");
  expect_refusal(run_file(repeated("a {\n", far_too_deep)), "nested deeper", "blocks");
  for (const char* piece : {"a {", "a = [{", "{\"a\":"}) {
    expect_refusal(run_agent_config(repeated(piece, far_too_deep)), "nested deeper", piece);
  }
  expect_refusal(run_agent_config("a = " + repeated("[", far_too_deep)), "nested deeper", "lists");
  expect_refusal(run_agent_config(repeated("a ", 1000) + "{}"), "labels", "labels");
}

TEST(Limits, LargeFilesAreRefused) {
  expect_refusal(run_file(std::string(max_file_bytes + 1, ' ')), "larger than the limit of 4 MiB", "size");
  expect_refusal(run_file(std::string(max_name_bytes + 1, 'a') + " = 1"), "name is longer", "name");
  const std::string long_key = '"' + std::string(max_name_bytes + 1, 'a') + '"';
  expect_refusal(run_agent_config(long_key + " = [{}, {}]"), "name is longer", "quoted name");
  expect_refusal(run_agent_config("{" + long_key + ": [{}, {}]}"), "name is longer", "JSON name");
  expect_refusal(run_file("x = <<E\n" + std::string(max_syntax_nodes, '\n') + "E"), "more than the limit",
                 "lines");
}

TEST(Limits, CostlyValuesAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x = range(1e9)", "limit of 1024 values"},
      {"x = 1e999999999", "out of range"},
      {"x = setproduct(range(999), range(999), range(999))", "steps"},
      {R"(x = format("%99999999999999999999d", 1))", "16 MiB"},
      {R"(x = format("%.999999999f", 1))", "16 MiB"},
      {R"(x = indent(1e15, "a\nb"))", "16 MiB"},
      {R"(x = replace(format("%9999d", 1), " ", format("%99999d", 1)))", "16 MiB"},
      {R"(x = regex_replace(format("%999999d", 1), "( *x)| ", ""))", "steps"},
      {R"(x = bcrypt("a", 31))", "limit of 12"},
      {R"(x = try(indent(1e15, ""), "no way round"))", "16 MiB"},
      {"x = jsondecode(\"" + repeated("[", 1000) + "\")", "nested deeper"},
      {"x = yamldecode(\"" + repeated("[", 1000) + "\")", "nested deeper"},
      {chain("\"ab\"", "\"${@}${@}\"", 64), "limit"},
      {chain("1", "[@, @]", 64), "elements"},
      {chain("1", "[@]", 1000), "nested deeper"},
      {chain("3", "@ * @", 64), "out of range"},
      {"dynamic \"a\" {\nfor_each = setproduct(range(101), range(100))\ncontent {}\n}", "10000 blocks"},
  };
  for (const auto& [text, reason] : cases) {
    expect_refusal(run_file(text), reason, text);
  }
}

TEST(Limits, YamlAliasesCannotMultiply) {
  std::string yaml = "- &a0 x\\n";
  for (int level = 1; level < 40; ++level) {
    yaml += fmt::format("- &a{0} [*a{1}, *a{1}]\\n", level, level - 1);
  }
  expect_refusal(run_file("x = yamldecode(\"" + yaml + "\")"), "limit", "aliases");
}

TEST(Limits, OneBudgetCoversEveryExpression) {
  Diagnostics diagnostics;
  const Body body =
      parse_file("f", "a = [for x in range(999) : [for y in range(999) : can(x.y)]]\nb = 1", diagnostics);
  Environment sealed;
  Evaluator evaluator(sealed, diagnostics, Budget(20'000));
  for (const Attribute& attribute : body.attributes) {
    EXPECT_FALSE(evaluator.evaluate(*attribute.expression, Scope()));
  }
  ASSERT_EQ(diagnostics.size(), 1U);
  EXPECT_THAT(diagnostics.front().problem, HasSubstr("steps"));
}

TEST(Limits, DeepConversionsFinish) {
  constexpr size_t depth = 60;
  const std::string value = repeated("[", depth) + "null" + repeated(",[]]", depth);
  const std::string type = repeated("list(", depth) + "any" + repeated(")", depth);
  EXPECT_EQ(evaluate_text(fmt::format("convert({}, {})", value, type)), value);
}

TEST(Limits, LargeButOrdinaryWorkFits) {
  EXPECT_EQ(run_file(chain("0", "@ + 1", 5000)).content, "x=5000");
  EXPECT_EQ(run_file("locals { m = {for i in range(1000) : i => {a = i, b = i}} }\n"
                     "x = length([for k in keys(local.m) : lookup(local.m, k, {}).a + length(local.m)])")
                .content,
            "x=1000");
}

}  // namespace
}  // namespace berth::hcl

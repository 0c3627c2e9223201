#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "support.hpp"

namespace berth::hcl {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Case {
  std::string text;
  VariableInputs inputs;
  std::string expected;  // The content, or part of the only message.
};

std::string declare(const std::string& lines) {
  return "variable \"a\" {\n" + lines + "\n}\nx = var.a\n";
}

void expect_content(const std::vector<Case>& cases) {
  for (const auto& [text, inputs, expected] : cases) {
    const Outcome outcome = run_file(text, inputs);
    EXPECT_FALSE(has_errors(outcome.diagnostics)) << text << outcome.messages();
    EXPECT_EQ(outcome.content, expected) << text;
  }
}

void expect_one_error(const std::vector<Case>& cases) {
  for (const auto& [text, inputs, expected] : cases) {
    const Outcome outcome = run_file(text, inputs);
    EXPECT_THAT(outcome.messages(), HasSubstr(expected)) << text;
    EXPECT_EQ(outcome.diagnostics.size(), 1U) << outcome.messages();
  }
}

constexpr const char* rule = "validation {\ncondition = var.a > 1\nerror_message = \"Too small.\"\n}";

TEST(Variables, TakeTheirValuesAndTypes) {
  const VariableFile file{"v", "a = \"file\""};
  expect_content({
      {declare("default = 1"), {}, "x=1"},
      {declare("type = string\ndefault = null"), {}, "x=null"},
      {declare("type = set(string)\ndefault = [2, 1, 2]"), {}, R"(x=["1","2"])"},
      {declare(""), {.flags = {"a=1=[2]"}}, R"(x="1=[2]")"},
      {declare("default = 1"), {.flags = {"a=2"}}, "x=2"},
      {declare("type = bool"), {.flags = {"a=true"}}, "x=true"},
      {declare("type = map(number)"), {.environment = {{"a", "{b = \"1\"}"}}}, R"(x={"b":1})"},
      {declare("default = null"), {.flags = {"a=[1]"}}, "x=[1]"},
      {declare("type = any"), {.flags = {"a=nginx:1.2"}}, R"(x="nginx:1.2")"},
      {declare(""), {.environment = {{"a", "env"}, {"other", "1"}}, .files = {file}}, R"(x="file")"},
      {declare(""), {.files = {file}, .flags = {"a=one", "a=two"}}, R"(x="two")"},
      {declare(""), {.files = {file, {"w", R"({"//": "note", "a": ["${b}"]})"}}}, R"(x=["${b}"])"},
      {declare("default = 1"), {.files = {{"v", "z = 1"}}, .flags = {"y=1"}, .strict = false}, "x=1"},
      {declare(std::string("default = 1\n") + rule), {.flags = {"a=2"}}, "x=2"},
      {"variables {\na = 1\nb = 2\n}\nx = var", {.flags = {"b=3"}}, R"(x={"a":1,"b":3})"},
  });
}

TEST(Variables, FaultsAreReportedOnce) {
  expect_one_error({
      {declare(""), {}, "f:1:10: the variable \"a\" has no value"},
      {"variables { port = 1 }\nx = var.prot",
       {},
       "f:2:5: the variable \"prot\" is not declared; did you mean \"port\"?"},
      {declare("default = 1"), {.flags = {"a=x"}}, "-var a:1:1: the variable \"a\" has the type number"},
      {declare("type = list(string)"), {.flags = {"a=[1"}}, "-var a:1:3: expected a comma"},
      {declare("default = 1"), {.flags = {"aa=1"}}, "does not declare it; did you mean \"a\"?"},
      {declare(""), {.flags = {"a"}}, "gives no value"},
      {declare("default = 1"), {.files = {{"v", "\nzebra = 1"}}}, "v:2:1: the variable \"zebra\" is set but"},
      {declare(""), {.files = {{"v", "a = \"x"}}}, "v:1:5: this string is not closed"},
      {declare("type = \"string\""), {}, "write the type without quotes"},
      {declare("defualt = 1"), {}, "did you mean \"default\"?"},
      {declare("default = upper(\"a\")"), {}, "cannot call functions"},
      {declare("default = \"${attr.x}\""), {}, "the name \"attr\" is not known here"},
      {declare("type = list(number)\ndefault = [1, \"b\"]"), {}, "item 1: expected a number"},
      {declare(std::string("default = 1\n") + rule),
       {},
       "f:2:11: the variable \"a\" is not valid: Too small."},
      {declare("default = 1") + "variables { a = 2 }", {}, "declared twice"},
  });
}

TEST(Variables, SensitiveValuesStayOutOfMessages) {
  for (const std::string& lines :
       {std::string("type = number"), std::string("type = list(string)"), std::string(rule)}) {
    for (const VariableInputs& inputs :
         {VariableInputs{.flags = {"a=hunter2"}}, VariableInputs{.files = {{"v", "a = \"hunter2\""}}}}) {
      const Outcome outcome = run_file(declare("sensitive = true\n" + lines), inputs);
      EXPECT_TRUE(has_errors(outcome.diagnostics));
      EXPECT_THAT(render(outcome.diagnostics), Not(HasSubstr("hunter2")));
    }
  }
}

TEST(Locals, MayComeInAnyOrder) {
  expect_content({
      {"x = local.a\nlocals { a = local[\"b\"] + 1 }\nlocals { b = var.c }\nvariables { c = 1 }", {}, "x=2"},
      {"x = local.a\nlocals {\na = local[lower(\"B\")]\nb = attr.x\n}", {}, R"(x="${attr.x}")"},
      {"x = local.a\nlocals {\na = local.b\nb = local[lower(\"C\")]\nc = 4\n}", {}, "x=4"},
      {"x = local.a\nlocals { a = try(local.none, 3) }", {}, "x=3"},
      {"x = local.a\nlocals { a = 1 }\nlocals { a = local.a + 1 }", {}, "x=2"},
      {"x = local.a\nlocals { a = [for local in [{a = 1}] : local.a] }", {}, "x=[1]"},
  });
  expect_one_error({
      {"x = local.a\nlocals {\na = local.b\nb = local.c\nc = local.a\n}",
       {},
       "local.a -> local.b -> local.c -> local.a"},
      {"locals { a = local.a }", {}, "depends on itself: local.a -> local.a"},
      {"x = local.b\nlocals {\na = 1 + true\nb = local.a\n}", {}, "f:3:9: expected a number"},
      {"locals {\na = local.imgae\nimage = 1\n}", {}, "did you mean \"image\"?"},
  });
}

TEST(Dynamic, GeneratesBlocksInPlace) {
  expect_content({
      {"a {}\ndynamic \"b\" {\nfor_each = {y = 2, x = 1}\nlabels = [b.key]\ncontent { v = b.value }\n}\nc {}",
       {},
       R"(a {} b "x" {v=1} b "y" {v=2} c {})"},
      {"dynamic \"b\" {\nfor_each = [[1, 2], []]\niterator = i\ncontent {\n"
       "dynamic \"c\" {\nfor_each = i.value\ncontent { v = \"${i.key}.${c.value}.${node.x}\" }\n}\n}\n}",
       {},
       R"(b {c {v="0.1.${node.x}"} c {v="0.2.${node.x}"}} b {})"},
      {"dynamic \"b\" {\nfor_each = setunion([\"s\"])\ncontent { v = b.key }\n}", {}, R"(b {v="s"})"},
  });
  expect_one_error({
      {"dynamic \"b\" {\nfor_each = null\ncontent {}\n}", {}, "f:2:12: for_each needs a list or a map"},
      {"dynamic \"b\" {\nforeach = []\ncontent {}\n}", {}, "did you mean \"for_each\"?"},
      {"dynamic \"b\" {\nfor_each = []\n}", {}, "exactly one content block"},
      {"dynamic \"b\" {\nfor_each = [1]\nlabels = [null]\ncontent {}\n}", {}, "a label cannot be null"},
      {"dynamic \"b\" {\nfor_each = [1, 2]\ncontent { v = b.value.x }\n}",
       {},
       "f:3:15: cannot take the attribute"},
  });
}

}  // namespace
}  // namespace berth::hcl

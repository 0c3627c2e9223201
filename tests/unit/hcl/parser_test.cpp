#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "hcl/limits.hpp"
#include "support.hpp"

namespace berth::hcl {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string to_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::vector<int> error_lines(std::string_view text) {
  std::vector<int> lines;
  for (const Diagnostic& diagnostic : run_file(text).diagnostics) {
    lines.push_back(diagnostic.at.line);
  }
  return lines;
}

TEST(Parser, ReadsBlocksLabelsAndComments) {
  const Outcome outcome =
      run_file("a = 1 # c\n/* d\n */ b \"x\" y { c = 2 } // e\ne {}\nf {\n  größe = 3\n}");
  EXPECT_EQ(outcome.messages(), "");
  EXPECT_EQ(outcome.content, R"(a=1 b "x" "y" {c=2} e {} f {größe=3})");
}

TEST(Parser, KeepsRanges) {
  Diagnostics diagnostics;
  const Body body = parse_file("f", "b \"é\" {\n\tx = 1 +  f(2)  # c\n}\n", diagnostics);
  const Expression& sum = *body.blocks.at(0).body.attributes.at(0).expression;
  EXPECT_EQ(sum.range.text(), "1 +  f(2)");
  EXPECT_EQ(sum.operands.at(1)->range.position(), (SourcePos{"f", 2, 11}));
  EXPECT_EQ(body.blocks.at(0).body.range.position(), (SourcePos{"f", 1, 7}));
  EXPECT_EQ(error_at(sum.range, "").source_line, "\tx = 1 +  f(2)  # c");
}

TEST(Parser, EveryEncodingGivesTheSameResult) {
  const std::string clean = "a = \"é😀\"\nb = <<-E\n  x\n  y\n  E\n";
  const std::u16string wide = u"a = \"é😀\"\r\nb = <<-E\r\n  x\r\n  y\r\n  E";
  for (const std::string& variant :
       {clean, "\xef\xbb\xbf" + clean, replace_all(clean, "\n", "\r\n"), std::string(trim(clean)),
        replace_all("# c\n" + clean, "\n", "\r"), replace_all(clean, "  ", "\t"), to_utf16(wide, false),
        to_utf16(wide, true), to_utf16(u"\ufeff" + wide, false), to_utf16(u"\ufeff" + wide, true)}) {
    EXPECT_EQ(run_file(variant).content, R"(a="é😀" b="x\ny\n")") << quote(variant);
  }
}

TEST(Parser, NamesEachFaultOnce) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a = “x”\n", "f:1:5: expected a value, found the curly quote “"},
      {"a = \"x”\nb = 1\n", "f:1:7: the curly quote ” does not close a string"},
      {"job “x” {\n  a = 1\n}\n", "f:1:5: expected \"=\" or \"{\" after \"job\", found the curly quote"},
      {"a =\u00a01\n", "f:1:4: expected a value, found a non-breaking space"},
      {"a = 'x'\n", "f:1:5: expected a value, found a single quote"},
      {"a = 1\nb = \"é\xe9\"\n", "f:2:7: the byte 0xe9 is not valid UTF-8"},
      {to_utf16(u"a = \xd800 ", false), "f:1:5: this character is not valid UTF-16"},
      {"j {\n  a = [\"dc1]\n  g {\n    b = 1\n  }\n}\n", "f:2:8: this string is not closed"},
      {"j \"x {\n  a = 1\n}\n", "f:1:3: this string is not closed"},
      {"j {\n  g {\n    a = 1\n}\n", "f:2:3: this block is never closed"},
      {"j {\n}\n}\n", "f:3:1: this \"}\" closes nothing"},
      {"j {\n  a = [1, 2\n  b = 2\n}\n",
       "f:3:3: expected a comma or \"]\", found \"b\"; the bracket was opened on line 2"},
      {"j\n{\n  a = 1\n}\n", "f:1:2: expected \"=\" or \"{\""},
      {"a = 1\na = 2\n", "f:2:1: \"a\" is set twice; it is first set on line 1"},
      {"a = 1, b = 2\n", "f:1:6: expected the end of the line"},
      {"a.b = 1\n", "f:1:1: an argument's name cannot hold dots"},
      {"b { a = 1 c = 2 }\n", "f:1:11: expected \"}\""},
      {"a = \"\\d\"\n", "f:1:6: this is not a valid escape"},
      {"a = <<E\n${X:-1}\nb = {\nE\n", "f:2:4: expected \"}\" to close \"${\""},
      {"a = <<'E'\nx y\nE\n", "f:1:7: expected a heredoc marker"},
      {"j {\n  a = <<E\nx\n}\n", "f:2:7: this heredoc is never closed"},
      {"a = 1 /* x\n", "f:1:7: this comment is never closed"},
      {"b \"${x}\" {\n}\n", "f:1:3: a name or label cannot hold"},
      {"a = [{ b { c = 1 } }]\n",
       "f:1:10: expected \"=\" after the key, found \"{\"; a value holds no blocks"},
      {"a = ${b}\n", "f:1:5: \"${\" works only inside a string"},
  };
  for (const auto& [text, expected] : cases) {
    const Outcome outcome = run_file(text);
    EXPECT_THAT(outcome.messages(), StartsWith(expected));
    EXPECT_EQ(outcome.diagnostics.size(), 1U) << outcome.messages();
  }
}

TEST(Parser, RecognisesWhatOtherToolsLeaveBehind) {
  for (const char* text :
       {"a = [[ .count ]]\n", "a = {{ count }}\n", "{% if x %}\n", "b {\n[[- end ]]\n}\n"}) {
    EXPECT_THAT(run_file(text).messages(), HasSubstr("render it first")) << text;
  }
  for (const char* text : {"a = [[1 2]]\n", "a = \"{{ x }}\" 1\n", "a = [[ 1 ],\n[2 3]]\n"}) {
    EXPECT_THAT(run_file(text).messages(), testing::Not(HasSubstr("render it first"))) << text;
  }
  EXPECT_THAT(run_file("```hcl\na = 1\n").messages(), HasSubstr("Markdown code fence"));
}

TEST(Parser, ReportsSeveralErrorsInOneRun) {
  EXPECT_EQ(
      error_lines("j {\n  a = \n  m = {\n    k 1\n    l = 2\n  }\n  g {\n    b = \"x\n  }\n  c = ]\n}\n"),
      (std::vector{2, 4, 8, 10}));
  EXPECT_EQ(error_lines(repeated("a = *\n", 100)).size(), max_diagnostics);
}

TEST(Parser, WarnsOfQuotedNames) {
  const Outcome outcome = run_file("env {\n  \"a.b\" = 1\n}\n");
  EXPECT_EQ(outcome.content, "env {a.b=1}");
  EXPECT_THAT(outcome.messages(), StartsWith("f:2:3: warning: the quoted name \"a.b\""));
}

TEST(Parser, WarnsOfAHeredocLineThatEndsInItsMarker) {
  const std::string old = "a = <<EOH\n{{ end }}EOH\nb = 1\n";
  const Outcome unclosed = run_file(old);
  EXPECT_THAT(unclosed.messages(), HasSubstr("f:2:10: warning: EOH at the end of a line"));
  EXPECT_THAT(unclosed.messages(), HasSubstr("f:1:5: this heredoc is never closed"));

  const Outcome swallowed = run_file(old + "EOH\n");
  EXPECT_EQ(swallowed.content, R"(a="{{ end }}EOH\nb = 1\n")");
  EXPECT_THAT(swallowed.messages(), StartsWith("f:2:10: warning:"));

  EXPECT_EQ(run_file(old, {}, {.hcl1 = true}).content, R"(a="{{ end }}" b=1)");
}

}  // namespace
}  // namespace berth::hcl

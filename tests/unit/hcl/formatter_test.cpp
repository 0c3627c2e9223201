#include "hcl/formatter.hpp"

#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/random.hpp"
#include "hcl/hcl1.hpp"
#include "hcl/parser.hpp"

namespace berth::hcl {
namespace {

std::string laid_out(std::string_view text) {
  Diagnostics diagnostics;
  return format_file("f", text, diagnostics).value_or("refused: ") +
         (has_errors(diagnostics) ? to_string(diagnostics[0]) : "");
}

TEST(Formatter, LaysOutAndThenChangesNothing) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", ""},
      {"a=1", "a = 1"},
      {"job   \"a\"{\n\tb=1\n  \n\nccc{}\n}\n", "job \"a\" {\n  b = 1\n\n\n  ccc {}\n}\n"},
      {"a=1 # x\nbbb=\"é\"   // y \n\ncc=2\n", "a   = 1   # x\nbbb = \"é\" // y \n\ncc = 2\n"},
      {"a=1\nlong=[\n1,\n]\nb=2\n", "a = 1\nlong = [\n  1,\n]\nb = 2\n"},
      {R"(a=["${ attr.x }${ f( 1 ) }",meta[ "k" ] . y])", R"(a = ["${ attr.x }${f(1)}", meta[ "k" ] . y])"},
      {R"(a=[for i,v in[]:"${ i }${ v.x }"])", R"(a = [for i, v in [] : "${i}${v.x}"])"},
      {"a=[{\nb=1\n}]\n", "a = [{\n  b = 1\n}]\n"},
      {"a=[- 1,3-1,! x,x ?-1:f (y ...),var [0] . y[ * ]]\n",
       "a = [-1, 3 - 1, !x, x ? -1 : f(y...), var[0].y[*]]\n"},
      {"a={for k,v in[1]:k=>v}\n", "a = { for k, v in [1] : k => v }\n"},
      {R"(a="${ var.x }  $${ y } \"%{ if z ~} = %{ endif }")",
       R"(a = "${var.x}  $${ y } \"%{if z~} = %{endif}")"},
      {"x{\na=<<-E\n\t b=1 # \"\n   ${ 1 }\n    E\nbb=2\n}\n",
       "x {\n  a  = <<-E\n\t b=1 # \"\n   ${1}\n    E\n  bb = 2\n}\n"},
      {"/* a\n\t b=1 */\nc=/* d */1\n", "/* a\n\t b=1 */\nc = /* d */ 1\n"},
      {"a=1 \r\nbb=<<E\r\n x\r\nE\r\n# c\r\n", "a  = 1\r\nbb = <<E\r\n x\r\nE\r\n# c\r\n"},
      {"\xef\xbb\xbf"
       "a=1\n",
       "a = 1\n"},
      {std::string("\xff\xfe"
                   "a\0=\0"
                   "1\0",
                   8),
       "a = 1"},
      {"options={\ndriver.java.enable=1\n}\n", "options = {\n  driver.java.enable = 1\n}\n"},
  };
  for (const auto& [written, expected] : cases) {
    EXPECT_EQ(laid_out(written), expected);
    EXPECT_EQ(laid_out(expected), expected);
  }
}

TEST(Formatter, RefusesWhatItCannotKeep) {
  using ::testing::StartsWith;
  EXPECT_THAT(laid_out("a = 1\nb {\n"), StartsWith("refused: f:2:1: this block is never closed"));
  EXPECT_THAT(laid_out("a = \"\xff\"\n"), StartsWith("refused: f:1:6: the byte 0xff"));
  EXPECT_THAT(laid_out("\na = 1 . 5\n"), StartsWith("refused: f:2:1: the usual spacing would change"));
}

std::string outline_of(const Expression& expression) {
  std::string text = fmt::format("({} {} {} {}", static_cast<int>(expression.form),
                                 static_cast<int>(expression.op), expression.name, expression.ellipsis);
  if (expression.form == Form::literal)
    text +=
        expression.value.is_string() ? expression.value.as_string() : std::string(expression.range.text());
  for (const ExpressionRef& operand : expression.operands) {
    text += outline_of(*operand);
  }
  return text + ")";
}

std::string outline_of_file(const std::string& text) {
  Diagnostics diagnostics;
  const Body body = parse_file("f", text, diagnostics);
  return has_errors(diagnostics) ? "" : outline_of(*body_as_expression(body));
}

TEST(Formatter, KeepsTheMeaningOfRandomText) {
  const std::vector<std::string> pieces = {
      "x",       "in",     "1",        "2.5", " ",   "\t",   "\n",    "-",       "!",     "+",
      "?",       ":",      ",",        ".",   "(x)", "[",    "]",     "[x]",     "{}",    "\"",
      "\" y \"", "${ x }", "${~ x ~}", "$",   "$${", "\\\"", "# c\n", "/* c */", "<<E\n", "<<-E\n",
      "\nE\n",   "\r\n",   "==",       "f(",  ")",   "\nb=", "{k=1}", "e1"};
  SeededRandom random(1);
  int sound = 0;
  for (int i = 0; i < 20'000; ++i) {
    const bool in_text = i % 3 == 0;
    std::string text = in_text ? "a=<<-E\n" : "a=";
    for (uint64_t left = 1 + random.next() % 7; left > 0; --left) {
      text += pieces[random.next() % pieces.size()];
    }
    text += in_text ? "\n E\n" : "\n";
    const std::string before = outline_of_file(text);
    const std::string formatted = before.empty() ? "" : laid_out(text);
    if (before.empty() || formatted.starts_with("refused: f:1:1: the usual spacing")) continue;
    ++sound;
    ASSERT_EQ(outline_of_file(formatted), before) << text;
    ASSERT_EQ(laid_out(formatted), formatted) << text;
  }
  EXPECT_GT(sound, 2'000);
}

}  // namespace
}  // namespace berth::hcl

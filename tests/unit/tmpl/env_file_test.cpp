#include "tmpl/env_file.hpp"

#include <gtest/gtest.h>

#include "support.hpp"

namespace berth::tmpl {
namespace {

std::string env_value_of(std::string_view line) {
  const Result<StringMap> variables = parse_env_file(line);
  return variables ? variables->at("A") : variables.error().message;
}

TEST(EnvFile, SkipsBlankLinesAndComments) {
  const Result<StringMap> variables = parse_env_file("# note\r\n\r\n  A = 1\r\nexport b.c/_2=\nA=2");
  ASSERT_TRUE(variables);
  EXPECT_EQ(*variables, (StringMap{{"A", "2"}, {"b.c/_2", ""}}));
}

TEST(EnvFile, AppliesQuotes) {
  EXPECT_EQ(env_value_of("A=a b=c  # note"), "a b=c");
  EXPECT_EQ(env_value_of("A=pass#word"), "pass");
  EXPECT_EQ(env_value_of("A=é # note"), "é");
  EXPECT_EQ(env_value_of(R"(A=c:\dir $HOME)"), R"(c:\dir $HOME)");
  EXPECT_EQ(env_value_of(R"(A='a "#\n ' # note)"), R"(a "#\n )");
  EXPECT_EQ(env_value_of(R"(A="'#\n\t\"\\\/\u00e9\ud83d\ude00")"), "'#\n\t\"\\/é😀");
  EXPECT_EQ(env_value_of(R"(A=a"b c"'d' e)"), "ab cd e");
  EXPECT_EQ(env_value_of(R"(A={"k": 1})"), "{k: 1}");
}

TEST(EnvFile, ToJsonDeliversTheExactBytes) {
  const std::string text = R"(A={{ with nomadVar "v" }}{{ .k | toJSON }}{{ end }})";
  const Inputs inputs = answered_with(text, R"({"Items": {"k": " a\"b'c\\d#e\nf\t<&>\u0001é "}})");
  EXPECT_EQ(env_value_of(outcome_of(text, inputs)), " a\"b'c\\d#e\nf\t<&>\x01é ");
}

TEST(EnvFile, AnErrorGivesTheLineAndNothingOfItsContent) {
  for (const std::string line : {"ZQ", "=ZQ", "1ZQ=1", "Z-Q=1", "Z Q=1", "A=\"ZQ", "A='ZQ", "A=Z\tQ",
                                 R"(A="\ZQ")", R"(A="ZQ\)", R"(A="\u0ZQ0")", R"(A="\ud83dZQ")"}) {
    const Result<StringMap> variables = parse_env_file("B=1\n\n" + line + "\nC=1\n");
    ASSERT_FALSE(variables) << line;
    EXPECT_TRUE(variables.error().message.starts_with("line 3: ")) << line;
    EXPECT_EQ(variables.error().message.find_first_of("ZQ"), std::string::npos) << line;
  }
}

}  // namespace
}  // namespace berth::tmpl

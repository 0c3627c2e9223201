#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "support.hpp"

namespace berth::hcl {
namespace {

void check_cases(const std::string& file) {
  std::ifstream in(std::string(CASES) + "/" + file);
  std::string expression;
  int checked = 0;
  for (std::string line; std::getline(in, line);) {
    if (expression.empty() && (line.empty() || line.starts_with('#'))) continue;
    if (!line.starts_with("=> ")) {
      expression += line + "\n";
      continue;
    }
    const std::string got = evaluate_text(expression);
    const bool both_fail = line == "=> error" && got.starts_with("error: f:");
    EXPECT_TRUE(both_fail || got == line.substr(3)) << expression << line << "\ngot " << got;
    expression.clear();
    ++checked;
  }
  EXPECT_GT(checked, 100);
}

TEST(Cases, LanguageMatchesNomad) {
  check_cases("language.txt");
}

TEST(Cases, FunctionsMatchNomad) {
  check_cases("functions.txt");
}

TEST(Cases, AcceptsSomeOfWhatNomadRefuses) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"length({a = 1})", "1"},
      {R"(index({a = 1}, "a"))", "1"},
      {R"(reverse([1, "a"]))", R"(["a",1])"},
      {"signum(0.5)", "1"},
      {"coalescelist(null, [1])", "[1]"},
      {"[[1, 2]].0.1", "2"},
      {R"(cidrsubnet("fd00::/16", 48, 1))", R"("fd00:0:0:1::/64")"},
      {R"(cidrsubnets("0.0.0.0/0", 1, 1))", R"(["0.0.0.0/1","128.0.0.0/1"])"},
  };
  for (const auto& [expression, expected] : cases) {
    EXPECT_EQ(evaluate_text(expression), expected) << expression;
  }
}

TEST(Cases, ErrorsSayWhereAndWhat) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"uper(1)", R"(f:1:5: there is no function "uper"; did you mean "upper"?)"},
      {"upper(1, 2)", "f:1:5: upper() takes 1 argument, not 2"},
      {R"(substr("a", "b", 1))", R"(f:1:17: substr(): expected a number, got the string "b")"},
      {"{port = 1}.prot", R"(f:1:5: the object has no key "prot"; did you mean "port"?)"},
      {"[1][3]", "f:1:9: there is no index 3 in a list of 1 item"},
      {R"(["é", 1 + true])", "f:1:15: expected a number, got true"},
      {"convert(1, strng)", R"(f:1:16: "strng" is not a type; did you mean "string"?)"},
  };
  for (const auto& [expression, expected] : cases) {
    EXPECT_EQ(evaluate_text(expression), "error: " + expected);
  }
}

}  // namespace
}  // namespace berth::hcl

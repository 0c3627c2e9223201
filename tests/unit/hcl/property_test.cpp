#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "hcl/value_json.hpp"
#include "support.hpp"

namespace berth::hcl {
namespace {

template <class Property>
void check_property(Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 20240513;
  parameters.maxSuccess = 300;
  rc::detail::TestListenerAdapter listener;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, listener);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

std::string pick(const std::vector<uint8_t>& choices, const std::vector<std::string_view>& pieces) {
  std::string text;
  for (const uint8_t choice : choices) {
    text += pieces[choice % pieces.size()];
  }
  return text;
}

Value random_value(Random& random, int depth) {
  const auto text = [&] {
    std::vector<uint8_t> choices(random.below(30));
    for (uint8_t& choice : choices) {
      choice = static_cast<uint8_t>(random.next());
    }
    return "k" + pick(choices, {"word", " ", "\n", "\"", "\\", "é", "😀", "#", ": ", "${", "%{", "\t", "<"});
  };
  const uint64_t kind = random.below(depth > 0 ? 6 : 4);
  if (kind == 0) return {};
  if (kind == 1) return Value::boolean(random.below(2) == 0);
  if (kind == 2) return Value::integer(static_cast<int64_t>(random.next()));
  if (kind == 3) return Value::string(text());
  Value::Items items;
  Value::Members members;
  for (uint64_t count = random.below(4); count > 0; --count) {
    items.push_back(random_value(random, depth - 1));
    members.emplace(text(), items.back());
  }
  return kind == 4 ? Value::tuple(items) : Value::object(members);
}

TEST(Properties, AnyInputGivesAResultOrALocatedError) {
  check_property([](const std::vector<uint8_t>& choices) {
    const std::string text =
        pick(choices, {"a",  " ", " = ", "\n", "{", "}", "[",  "]",  "(",    ")",    "\"",    "${",
                       "%{", "~", "if",  ",",  ".", "*", "1",  "\\", "for",  " in",  "<<E\n", "\nE\n",
                       "?",  ":", "#",   "/*", "é", "“", "\r", "-",  "x = ", "b {\n"});
    for (const Outcome& outcome :
         {run_file(text), run_file(text, {}, {.hcl1 = true}), run_agent_config(text)}) {
      for (const Diagnostic& diagnostic : outcome.diagnostics) {
        RC_ASSERT(diagnostic.at.line >= 1 && diagnostic.at.line <= std::ssize(split(text, '\n')));
        RC_ASSERT(diagnostic.at.column >= 1 && is_valid_utf8(diagnostic.problem));
      }
    }
  });
}

TEST(Properties, ValuesSurviveEveryNotation) {
  check_property([](uint64_t seed) {
    SeededRandom random(seed);
    const Value value = random_value(random, 3);
    const std::string json = *value_to_json(value);
    RC_ASSERT(*value_from_json(json) == value);
    const std::string hcl = replace_all(replace_all(json, "${", "$${"), "%{", "%%{");
    RC_ASSERT(evaluate_text(hcl) == json);
    RC_ASSERT(evaluate_text("yamldecode(yamlencode(" + hcl + "))") == json);
  });
}

TEST(Properties, WholeNumbersAreExact) {
  check_property([](int64_t left, int64_t right) {
    const __int128 wide = left;
    const __int128 remainder = right == 0 ? wide : wide % right;
    RC_ASSERT(
        evaluate_text(fmt::format("[{0} + {1}, {0} - {1}, {0} * {1}, {0} % {1}, {0} < {1}]", left, right)) ==
        fmt::format("[{},{},{},{},{}]", wide + right, wide - right, wide * right, remainder, left < right));
  });
}

TEST(Properties, DecimalsPrintAsWritten) {
  check_property([](uint32_t whole, uint64_t fraction) {
    const std::string written = fmt::format("{}.{}5", whole, fraction);
    RC_ASSERT(evaluate_text(written) == written);
  });
}

TEST(Properties, LineEndingsMakeNoDifference) {
  check_property([](const std::vector<uint8_t>& choices) {
    const std::string text =
        "x = <<-E\n" + pick(choices, {"a", "  ", "\n", "\t", "${1}", "${~ 2 ~}", "$${"}) + "\nE\n";
    const Outcome clean = run_file(text);
    RC_ASSERT(clean.diagnostics.empty());
    RC_ASSERT(run_file(replace_all(text, "\n", "\r\n")).content == clean.content);
  });
}

}  // namespace
}  // namespace berth::hcl

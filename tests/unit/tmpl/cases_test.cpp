#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "support.hpp"

namespace berth::tmpl {
namespace {

std::vector<std::string> lines_of_cases(const std::string& file) {
  std::ifstream in(std::string(CASES) + "/" + file);
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) {
    lines.push_back(line);
  }
  return lines;
}

Ref<Answer> recorded_answer(const Query& query) {
  static const std::vector<std::string> lines = lines_of_cases("answers.txt");
  const auto found = std::ranges::find(lines, describe(query));
  return share(found == lines.end() ? Answer() : Answer{true, *std::next(found)});
}

// Renders and fetches in turn, as a client does.
Rendering render_with_answers(const Program& program) {
  Inputs inputs = usual_inputs();
  while (true) {
    Rendering rendering = render(program, inputs);
    const size_t known = inputs.answers.size();
    for (const Lookup& lookup : rendering.lookups) {
      inputs.answers.emplace(lookup.query, recorded_answer(lookup.query));
    }
    if (inputs.answers.size() == known) return rendering;
  }
}

void check_case(const std::string& text, const std::string& expected) {
  SCOPED_TRACE(text);
  const Parsed parsed = parse(text);
  if (parsed.fault) {
    EXPECT_EQ("syntax error", expected) << to_string(*parsed.fault);
    return;
  }
  const Rendering rendering = render_with_answers(*parsed.program);
  if (rendering.fault) {
    EXPECT_EQ("error", expected) << to_string(*rendering.fault);
  } else if (std::ranges::any_of(rendering.lookups, &Lookup::missing)) {
    EXPECT_EQ("waits", expected);
  } else {
    const Result<std::string> output = from_json<std::string>(expected);
    EXPECT_EQ(rendering.text, output ? *output : "(" + expected + ")");
  }
}

// Returns how many there are.
int check_cases(const std::string& file) {
  std::vector<std::string> pending;
  int checked = 0;
  for (const std::string& line : lines_of_cases(file)) {
    if (line.starts_with("=> ")) {
      check_case(join(std::exchange(pending, {}), "\n"), line.substr(3));
      ++checked;
    } else if (!pending.empty() || !(line.empty() || line.starts_with('#'))) {
      pending.push_back(line);
    }
  }
  return checked;
}

TEST(Cases, LanguageMatchesGo) {
  EXPECT_GT(check_cases("language.txt"), 200);
}

TEST(Cases, FunctionsMatchNomad) {
  EXPECT_GT(check_cases("functions.txt"), 100);
}

TEST(Cases, LookupsMatchNomad) {
  EXPECT_GT(check_cases("lookups.txt"), 40);
}

}  // namespace
}  // namespace berth::tmpl

#include "api/filter.hpp"

#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "base/random.hpp"

namespace berth::api {
namespace {

constexpr std::string_view job = R"({
  "Name": "web", "Priority": 50, "Stop": false, "Score": 0.5, "SubmitTime": 1800000000000000001,
  "Datacenters": ["dc1", "dc2"], "Ports": [80, 443], "Periodic": null, "Note": "",
  "Meta": {"k": "v", "a.b": "c", "a/b": "d", "path": "/bin/sh"},
  "Update": {"Canary": 1, "MaxParallel": 2},
  "TaskGroups": [{"Name": "app", "Meta": null, "Tasks": [{"Driver": "exec", "Env": {"A": "1", "B": "2"}}]},
                 {"Name": "db", "Meta": {}, "Tasks": []}]})";

// "true", "false" or the error.
std::string outcome(std::string_view expression) {
  static const JsonDocument document = *JsonDocument::parse(job);
  const Result<Filter> filter = Filter::parse(expression);
  if (!filter) return filter.error().message;
  const Result<bool> matched = filter->matches(document.root());
  return matched ? fmt::format("{}", *matched) : matched.error().message;
}

std::string repeat(std::string_view text, int times) {
  std::string all;
  for (int time = 0; time < times; ++time) {
    all += text;
  }
  return all;
}

TEST(Filter, Matches) {
  const std::string_view expressions[] = {
      R"(Name == web and Name=="web" and Name == `web` and Name == "\x77\u0065\142")",
      R"(Name != 50 and Name != "a\"b" and Name != web.x)",
      R"(Priority == 50 and Priority == "50" and Priority == "0x32" and Priority != -5 and Score == 0.50)",
      R"(SubmitTime == 1800000000000000001 and SubmitTime != 1800000000000000000)",
      R"(Stop == false and Stop == "0" and Stop != true)",
      R"(Note is empty and Name is not empty and Meta is not empty and TaskGroups.1.Tasks is empty)",
      R"(Periodic is nil and Update is not nil and Periodic.Enabled != true)",
      R"(Meta.k == v and Meta["a.b"] == c and Meta[ `a.b` ] == c and Meta.a/b == d)",
      R"("/Meta/a~1b" == d and "/TaskGroups/0/Name" == app and Meta.path == "/bin/sh")",
      R"(Meta.z != v and Meta.z is empty and Meta.z is nil and v not in Meta.z and Meta.z not matches v)",
      R"(TaskGroups.0.Meta.x != y and TaskGroups.0.Tasks.0.Env.C != y and Datacenters.5 != x)",
      R"(k in Meta and v not in Meta and Meta contains k and Meta not contains v)",
      R"(dc2 in Datacenters and dc not in Datacenters and 443 in Ports and "e" in Name and "" in Name)",
      R"(Name matches "e" and Name matches `^\w+$` and Name not matches "^e")",
      R"(Name == x and Name == y or Name == web)",
      R"(not Name == x and not not Name == web and not (Name == web and Stop == true))",
      R"(Name == web or Unknown == 1)",
      R"(any TaskGroups as g { g.Name == db })",
      R"(any TaskGroups as i, g { i == 1 and g.Name == db })",
      R"(any TaskGroups as _, g { any g.Tasks as g { g.Driver == exec and Name == web } })",
      R"(any Meta as k { k == path } and any Meta as k, v { k == k and v == v })",
      R"(all Datacenters as d { d matches "^dc" } and all Periodic as p { p == 1 })",
      R"(not all TaskGroups as i, _ { i == 1 } and not any Meta.z as v { v == v })",
  };
  for (const std::string_view expression : expressions) {
    EXPECT_EQ(outcome(expression), "true") << expression;
    EXPECT_EQ(outcome(fmt::format("not ({})", expression)), "false") << expression;
  }
}

TEST(Filter, SaysWhatIsWrongAndWhere) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "character 1: expected a field or a value, but the filter ends"},
      {"Name == \"é\" or Nam == x", R"(character 16: there is no field "Nam"; did you mean "Name"?)"},
      {"Update.Canry == 1", R"(did you mean "Canary"?)"},
      {"Meta.a.b == c", R"(goes in brackets: ["a.b"])"},
      {"Name = web", R"(character 6: expected ==, !=, is, in, contains or matches, not "=")"},
      {"Name == web AND Stop == true", R"(did you mean "and"?)"},
      {"Name contain x", R"(did you mean "contains"?)"},
      {"Name == 'web'", "single quotes"},
      {"Name == \"web", "character 9: this string is never closed"},
      {R"(Name matches "\d")", "backticks"},
      {R"(Name == "\)", "unknown escape"},
      {"Name matches \"(\"", "bad regular expression"},
      {"\"Name\" == web", "without quotes"},
      {"(Name == web", "or \")\""},
      {"Name is", "\"empty\" or \"nil\""},
      {"Priority == abc", R"("Priority" is a number, and "abc" is not)"},
      {"Stop == no", "is neither"},
      {"Priority is empty", "not a list or a map"},
      {"5 in Priority", "not a list or a map"},
      {"Priority matches \"5\"", "needs a string"},
      {"Datacenters == dc1", "use contains"},
      {"app in TaskGroups", "use any or all"},
      {"TaskGroups.Name == app", "use an index"},
      {"any Meta as k, k { k == v }", "must differ"},
      {repeat("(", 10'000), "nested deeper"},
      {repeat("not ", 10'000), "longer than the limit"},
      {repeat("Name matches a or ", 40) + "Stop == true", "regular expressions"},
      {repeat("any Meta as k { ", 20) + "k == z" + repeat("}", 20), "steps for one object"},
  };
  for (const auto& [expression, expected] : cases) {
    EXPECT_THAT(outcome(expression), ::testing::HasSubstr(expected)) << expression.substr(0, 80);
  }
}

TEST(Filter, AnyTextGetsAVerdictOrAPlacedError) {
  const std::string_view pieces[] = {"Name", "Meta", "TaskGroups", " ",    " ",   " in ",   " is ", " or ",
                                     "not ", "any ", " as ",       "==",   "(",   ")",      "{",    "}",
                                     "[",    "]",    ".",          "\"",   "`",   "\\",     "u",    "0",
                                     "-",    "/",    ",",          "\xff", "nil", {"\0", 1}};
  SeededRandom random(7);
  for (int round = 0; round < 3000; ++round) {
    std::string expression;
    for (uint64_t left = random.below(10); left > 0; --left) {
      expression += pieces[random.below(std::size(pieces))];
    }
    const std::string said = outcome(expression);
    ASSERT_TRUE(said == "true" || said == "false" || said.starts_with("filter, at character ")) << expression;
  }
}

}  // namespace
}  // namespace berth::api

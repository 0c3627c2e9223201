#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "cli/completion.hpp"
#include "cli/manual.hpp"
#include "cli/run.hpp"
#include "cli/shells.hpp"

namespace berth::cli {
namespace {

// "files", "CONTEXT:LEAD:PREFIX", or the suggested words.
std::string offered_after(std::string_view line) {
  static const std::vector<Command> commands = built_in_commands();
  static const std::vector<Alias> aliases = {{"-install", "job run"}, {"stop", "job stop"}};
  const std::vector<std::string_view> words = split(line, ' ');
  const std::vector<std::string> typed(words.begin(), words.end() - 1);
  const Completion completion = complete_word({commands, aliases}, typed, words.back());
  if (completion.wants_files) return "files";
  const IdSearch& search = completion.search;
  if (!search.context.empty()) return fmt::format("{}:{}:{}", search.context, search.lead, search.prefix);
  std::vector<std::string> found;
  for (const Suggestion& suggestion : completion.suggestions) {
    found.push_back(suggestion.word);
  }
  return join(found, " ");
}

TEST(Completion, OffersWhatBelongsAtTheCursor) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"jo", "job"},
      {"sto", "stop"},
      {"-", "-install"},
      {"job sta", "start status"},
      {"help job sta", "start status"},
      {"volume snapshot ", "create delete list"},
      {"nonsense ", ""},
      {"job stop -pu", "-purge"},
      {"stop web --pu", "--purge"},
      {"job stop -nonsense ", ""},
      {"job stop web db", "jobs::db"},
      {"job stop -- -pu", "jobs::-pu"},
      {"job status web ", ""},
      {"job status -token ", ""},
      {"job status -token secret w", "jobs::w"},
      {"job status -verbose=", ""},
      {"job status -namespace d", "namespaces::d"},
      {"job status -namespace=d", "namespaces:-namespace=:d"},
      {"job status -ca-cert=", "files"},
      {"job run ", "files"},
      {"job dispatch work ", "files"},
      {"alloc logs 5", "allocs::5"},
      {"alloc logs -job w", "jobs::w"},
      {"alloc exec 5f3a ls -", ""},
      {"volume detach db ", "nodes::"},
      {"var get nomad/", "vars::nomad/"},
      {"status w", "all::w"},
      {"service delete web ", ""},
  };
  for (const auto& [line, expected] : cases) {
    EXPECT_EQ(offered_after(line), expected) << line;
  }
}

TEST(Completion, LeavesOutHiddenAndRefusedFlags) {
  const std::vector<Command> commands = {
      {.name = "go", .flags = {{"shown", "", "One. Two."}, {"hidden"}, {"refused", "", "Text.", "no"}}}};
  const Completion completion = complete_word({commands}, std::vector<std::string>{"go"}, "-");
  ASSERT_EQ(completion.suggestions.size(), 1U);
  EXPECT_EQ(completion.suggestions[0].word, "-shown");
  EXPECT_EQ(completion.suggestions[0].description, "One");
}

TEST(StartUpFiles, GetTheLineOnceAndLoseNothingElse) {
  EXPECT_EQ(with_line("", "load"), "load\n");
  EXPECT_EQ(with_line("a", "load"), "a\nload\n");
  EXPECT_EQ(with_line("# load\n", "load"), "# load\nload\n");
  EXPECT_EQ(with_line("load\nb\n", "load"), "load\nb\n");
  EXPECT_EQ(without_line("a\n\nload\n# load\n", "load"), "a\n\n# load\n");
  EXPECT_EQ(without_line("load\n", "load"), "");
}

TEST(Manual, KeepsTextFromRoff) {
  const std::vector<Command> commands = {{.name = "job go",
                                          .summary = "Go",
                                          .description = ".so /etc/passwd\n'a\\fB",
                                          .flags = {{"dry-run", "n", "Try."}, {"hidden"}}}};
  const auto pages = manual_pages({commands});
  ASSERT_THAT(pages, testing::ElementsAre(testing::Key("berth-job.1"), testing::Key("berth.1")));
  const std::string& page = pages.at("berth-job.1");
  EXPECT_THAT(page, testing::HasSubstr("\n\\&.so /etc/passwd\n.PP\n\\(aqa\\efB\n"));
  EXPECT_THAT(page, testing::HasSubstr(".B \\-dry\\-run=<n>\nTry.\n"));
  EXPECT_THAT(page, testing::Not(testing::HasSubstr("hidden")));
  EXPECT_THAT(pages.at("berth.1"), testing::HasSubstr(".B job go\nGo\n"));
}

}  // namespace
}  // namespace berth::cli

#include "config/support.hpp"

#include <fstream>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "config/merge.hpp"

namespace berth::config {
namespace {

std::set<std::string> every_path() {
  std::set<std::string> paths;
  const AgentConfig config{.consul = {{}}, .vault = {{}}};
  for (const std::vector<Setting>& settings : {list_settings(config), list_settings(RawExecConfig())}) {
    for (const Setting& setting : settings) {
      paths.insert(setting.path);
    }
  }
  return paths;
}

// Whatever is in backquotes in the first column of the table under `heading`.
std::set<std::string> documented(const std::string& heading) {
  std::stringstream file;
  file << std::ifstream("../../../docs/configuration.md").rdbuf();
  const std::string page = file.str();
  std::set<std::string> paths;
  bool inside = false;
  for (const std::string_view line : split(page, '\n')) {
    if (line.starts_with('#')) inside = line == "## " + heading;
    if (!inside || !line.starts_with('|')) continue;
    const std::vector<std::string_view> pieces = split(split(line, '|')[1], '`');
    for (size_t i = 1; i < pieces.size(); i += 2) {
      paths.emplace(pieces[i]);
    }
  }
  return paths;
}

std::set<std::string> tabled(Treatment treatment) {
  std::set<std::string> paths;
  for (const Support& row : support_table()) {
    if (row.treatment != treatment) continue;
    for (const std::string_view path : split(row.paths, ' ')) {
      paths.emplace(path);
    }
  }
  return paths;
}

TEST(Support, CoversEverySetting) {
  for (const std::string& path : every_path()) {
    EXPECT_NE(support_for(path), nullptr) << path;
  }
}

TEST(Support, NamesOnlySettingsThatExist) {
  const std::set<std::string> known = every_path();
  for (const Support& row : support_table()) {
    for (const std::string_view path : split(row.paths, ' ')) {
      const auto is_within = [&](const std::string& other) {
        return other == path || other.starts_with(std::string(path) + ".");
      };
      const bool is_plugin = path.starts_with("plugin.") && std::ranges::count(path, '.') == 1;
      EXPECT_TRUE(is_plugin || path.starts_with("client.options.") || std::ranges::any_of(known, is_within))
          << path;
    }
  }
}

TEST(Support, MatchesTheManual) {
  EXPECT_THAT(documented("Acted on"), testing::ContainerEq(tabled(Treatment::acted_on)));
  EXPECT_THAT(documented("Gives a warning"), testing::ContainerEq(tabled(Treatment::warns)));
  EXPECT_THAT(documented("Refused"), testing::ContainerEq(tabled(Treatment::refused)));
}

}  // namespace
}  // namespace berth::config

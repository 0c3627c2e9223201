#include "model/support.hpp"

#include <fstream>
#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace berth {
namespace {

std::string documented_rows() {
  std::ifstream page("../../../docs/compatibility.md");
  std::string rows;
  bool in_section = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with('#')) in_section = line == "### Fields that are not acted on";
    if (in_section && line.starts_with("| `")) rows += line + "\n";
  }
  return rows;
}

TEST(Support, TheCompatibilityPageListsExactlyTheTable) {
  std::string rows;
  for (const UnsupportedField& field : unsupported_fields()) {
    const size_t path_end = std::min(field.name.find(' '), field.name.size());
    rows += fmt::format("| `{}`{} | {} | {} |\n", field.name.substr(0, path_end), field.name.substr(path_end),
                        field.handling == Handling::refuse ? "refused" : "warning", field.effect);
  }
  EXPECT_EQ(documented_rows(), rows);
}

template <class Block>
StringList paths_used_by(const Block& block) {
  StringList paths;
  for (const UnsupportedField& field : unsupported_fields()) {
    const auto* find_use = std::get_if<UseFinder<Block>>(&field.find_use);
    if (find_use == nullptr || field.name.find(".service.") == std::string_view::npos) continue;
    if (const auto path = (*find_use)(block)) paths.push_back(*path);
  }
  return paths;
}

TEST(Support, AServicesClusterAndIdentityAreNotDroppedInSilence) {
  const List<Service> services{
      {.cluster = "default"}, {.cluster = "other"}, {.identity = WorkloadIdentity()}};
  const StringList expected{"services/1/cluster", "services/2/identity"};
  EXPECT_EQ(paths_used_by(TaskGroup{.services = services}), expected);
  EXPECT_EQ(paths_used_by(Task{.services = services}), expected);
}

}  // namespace
}  // namespace berth

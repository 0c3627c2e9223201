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

}  // namespace
}  // namespace berth

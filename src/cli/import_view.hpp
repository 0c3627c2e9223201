#pragma once

#include <string>
#include <vector>

#include "cli/layout.hpp"
#include "importer/step.hpp"

namespace berth::cli {

struct ImportReport {
  bool applied = false;
  std::vector<importer::Finding> objects;
  std::vector<std::string> unread;
  std::vector<std::string> remarks;
};
BOOST_DESCRIBE_STRUCT(ImportReport, (), (applied, objects, unread, remarks))

// Whether anything is held, refused, failed or unread.
bool needs_attention(const ImportReport& report);

Report import_sections(const ImportReport& report);

}  // namespace berth::cli

#include "cli/import_view.hpp"

#include <algorithm>
#include <map>

namespace berth::cli {
namespace {

using importer::Verdict;

std::string lines_of(const std::vector<std::string>& sentences, std::string_view lead) {
  std::string text;
  for (const std::string& sentence : sentences) {
    text += fmt::format("\n{}{}", lead, single_line(sentence));
  }
  return text;
}

// A row for each object, with its reasons and warnings below it.
std::string findings_table(const std::vector<importer::Finding>& findings) {
  std::vector<Row> rows = {{"Verdict", "Kind", "Name"}};
  for (const importer::Finding& finding : findings) {
    const std::string name =
        finding.namespace_.empty() ? finding.name : finding.namespace_ + "/" + finding.name;
    rows.push_back({to_string(finding.verdict), finding.kind, single_line(name)});
  }
  const std::string plain = table(rows);
  const std::vector<std::string_view> lines = split(plain, '\n');
  std::string text(lines.front());
  for (size_t i = 0; i < findings.size(); ++i) {
    text += fmt::format("\n{}{}{}", lines[i + 1], lines_of(findings[i].reasons, "    "),
                        lines_of(findings[i].warnings, "    warning: "));
  }
  return text;
}

std::string import_summary(const ImportReport& report) {
  std::map<Verdict, int> counts;
  for (const importer::Finding& finding : report.objects) {
    ++counts[finding.verdict];
  }
  Pairs pairs;
  for (const auto& [verdict, count] : counts) {
    pairs.emplace_back(to_string(verdict), std::to_string(count));
  }
  return key_values(pairs);
}

}  // namespace

bool needs_attention(const ImportReport& report) {
  const auto is_stuck = [](const importer::Finding& finding) {
    return finding.verdict == Verdict::held || finding.verdict == Verdict::refused ||
           finding.verdict == Verdict::failed;
  };
  return !report.unread.empty() || std::ranges::any_of(report.objects, is_stuck);
}

Report import_sections(const ImportReport& report) {
  Report sections = {{"", findings_table(report.objects)}};
  if (!report.unread.empty())
    sections.push_back({"Not read from Nomad", lines_of(report.unread, "* ").substr(1)});
  if (!report.remarks.empty()) sections.push_back({"Remarks", lines_of(report.remarks, "* ").substr(1)});
  if (!report.objects.empty()) sections.push_back({"Summary", import_summary(report)});
  if (!report.applied) sections.push_back({"", "Nothing was changed. Add -apply to import."});
  return sections;
}

}  // namespace berth::cli

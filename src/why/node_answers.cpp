#include "why/node_answers.hpp"

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/check_result.hpp"
#include "runtime/exchange.hpp"

namespace berth::why {
namespace {

constexpr size_t log_tail_bytes = 4096;
constexpr size_t most_lines = 5;
constexpr size_t longest_line = 300;

// Valid UTF-8 on one line, whatever the task wrote.
std::string shortened(std::string_view text) {
  std::string line;
  while (!text.empty() && line.size() < longest_line) {
    const CodePoint point = first_code_point(text);
    append_utf8(line, point.code == '\n' ? U' ' : point.code);
    text.remove_prefix(point.length);
  }
  return text.empty() ? line : line + "...";
}

std::vector<std::string> last_lines(std::string_view log) {
  std::vector<std::string_view> lines = split(log, '\n');
  std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
  // The tail may begin in the middle of a line.
  if (log.size() >= log_tail_bytes && lines.size() > 1) lines.erase(lines.begin());
  std::vector<std::string> last;
  for (size_t at = lines.size() - std::min(lines.size(), most_lines); at < lines.size(); ++at) {
    if (lines[at].ends_with('\r')) lines[at].remove_suffix(1);
    last.push_back(shortened(lines[at]));
  }
  return last;
}

std::vector<std::string> failing_checks(std::string_view json) {
  const Result<CheckResults> results = from_json<CheckResults>(json);
  if (!results) return {};
  std::vector<std::string> lines;
  for (const auto& [id, result] : *results) {
    if (result.status == "success" || lines.size() == most_lines) continue;
    lines.push_back(shortened(fmt::format("Check {}: {}", quote(result.check), trim(result.output))));
  }
  return lines;
}

}  // namespace

std::string target_of(const NodeQuestion& question) {
  if (question.kind == NodeQuestion::Kind::checks)
    return fmt::format("/v1/client/allocation/{}/checks", question.alloc_id);
  return fmt::format("/v1/client/fs/logs/{}?task={}&type=stderr&plain=true&origin=end&offset={}",
                     question.alloc_id, percent_encode(question.task), log_tail_bytes);
}

std::vector<std::string> detail_from(NodeQuestion::Kind kind, std::string_view body) {
  return kind == NodeQuestion::Kind::checks ? failing_checks(body) : last_lines(body);
}

}  // namespace berth::why

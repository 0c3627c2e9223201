#include "importer/step.hpp"

#include <algorithm>
#include <utility>

namespace berth::importer {

void Step::judge(Verdict verdict, std::string reason) {
  finding.verdict = std::max(finding.verdict, verdict);
  if (std::ranges::count(finding.reasons, reason) == 0) finding.reasons.push_back(std::move(reason));
}

bool judge_existing(Step& step, bool is_same, bool overwrite) {
  if (is_same) {
    step.finding.verdict = Verdict::present;
  } else if (overwrite) {
    step.judge(Verdict::import, "it replaces the one that Berth has");
  } else {
    step.judge(Verdict::differs, "Berth's is kept; -overwrite replaces it");
  }
  return !is_same && overwrite;
}

}  // namespace berth::importer

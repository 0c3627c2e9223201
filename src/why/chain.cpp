#include "why/chain.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.hpp"

namespace berth::why {
namespace {

constexpr size_t most_advice = 3;
constexpr int greatest_depth = 8;

void cut_at_hidden(Chain& chain, const Asker& asker) {
  const auto hidden = std::ranges::find_if(chain, [&](const Step& step) {
    return !asker.may(step.about.capability, step.about.subject.namespace_);
  });
  if (hidden == chain.end()) return;
  const SubjectKind kind = hidden->about.subject.kind;
  Step notice{.about = {.subject = {.kind = kind}},
              .cause = "hidden",
              .text = fmt::format("The rest concerns {} {} that this token may not read: it lacks {} for it.",
                                  kind == SubjectKind::allocation ? "an" : "a", to_string(kind),
                                  hidden->about.capability)};
  chain.erase(hidden, chain.end());
  chain.push_back(std::move(notice));
}

// What happens at the root, and then what that means for the subject.
std::string next_of(const Chain& chain) {
  std::vector<std::string_view> told;
  for (const Step& step : chain) {
    if (!step.next.empty()) told.push_back(step.next);
  }
  if (told.empty()) return "";
  if (told.front() == told.back()) return std::string(told.front());
  return fmt::format("{} {}", told.back(), told.front());
}

// What is nearest to the root comes first.
std::vector<Advice> advice_of(const Chain& chain) {
  std::vector<Advice> all;
  for (const Step& step : std::views::reverse(chain)) {
    for (const Advice& advice : step.advice) {
      if (all.size() < most_advice && std::ranges::count(all, advice) == 0) all.push_back(advice);
    }
  }
  return all;
}

std::optional<NodeQuestion> question_of(const Step& root, const Asker& asker) {
  const bool needs_logs = root.question && root.question->kind == NodeQuestion::Kind::last_errors;
  if (needs_logs && !asker.may("read-logs", root.about.subject.namespace_)) return std::nullopt;
  return root.question;
}

}  // namespace

About about(const Job& job) {
  return {{SubjectKind::job, *job.id, job.name.value_or(*job.id), *job.namespace_}, "read-job"};
}

About about(const Allocation& alloc) {
  return {{SubjectKind::allocation, alloc.id, alloc.name, alloc.namespace_}, "read-job"};
}

About about(const Deployment& deployment) {
  return {{SubjectKind::deployment, deployment.id, deployment.job_id, deployment.namespace_}, "read-job"};
}

About about(const Node& node) {
  return {{SubjectKind::node, node.id, node.name}, "node:read"};
}

About about(const CsiVolume& volume) {
  return about_volume(volume.namespace_, volume.id);
}

About about(const HostVolume& volume) {
  return {{SubjectKind::volume, volume.id, volume.name, volume.namespace_}, "host-volume-read"};
}

About about(const CsiPlugin& plugin) {
  return about_plugin(plugin.id);
}

About about_plugin(const std::string& id) {
  return {{SubjectKind::plugin, id, id}, "plugin:read"};
}

About about_volume(const std::string& namespace_, const VolumeId& id) {
  return {{SubjectKind::volume, id.text, id.text, namespace_}, "csi-read-volume"};
}

About about_nodes() {
  return {{SubjectKind::node}, "node:read"};
}

Chain because(Step effect, Chain causes) {
  causes.insert(causes.begin(), std::move(effect));
  return causes;
}

Chain as_history(Chain chain) {
  for (Step& step : chain) {
    step.outlook = Outlook::ok;
    step.next.clear();
  }
  return chain;
}

Outlook outlook_of(const Chain& chain) {
  Outlook worst = Outlook::ok;
  for (const Step& step : chain) {
    worst = std::max(worst, step.outlook);
  }
  return worst;
}

bool is_stuck(const Chain& chain) {
  return outlook_of(chain) == Outlook::stuck;
}

void keep_worse(Chain& worst, Chain other) {
  if (worst.empty() || outlook_of(other) > outlook_of(worst)) worst = std::move(other);
}

Chain Inquiry::once(const std::string& key, const std::function<Chain()>& trace) {
  if (depth_ == greatest_depth) return {};
  const auto [known, is_new] = traced_.try_emplace(key);
  if (!is_new) return known->second;
  ++depth_;
  known->second = trace();
  --depth_;
  return known->second;
}

Finding disclose(const Subject& subject, Chain chain, const Asker& asker) {
  Explanation explanation{.subject = subject, .verdict = outlook_of(chain)};
  cut_at_hidden(chain, asker);
  explanation.next = next_of(chain);
  explanation.advice = advice_of(chain);
  for (const Step& step : chain) {
    explanation.chain.push_back({step.about.subject, std::string(step.cause), step.text, step.detail});
  }
  return {std::move(explanation), question_of(chain.back(), asker)};
}

}  // namespace berth::why

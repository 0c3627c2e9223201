#include <utility>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "volumes/retry.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// Fewer failures in a row are a plugin's ordinary hiccups.
constexpr int failures_when_stuck = 3;
constexpr Duration slow_call = 10s;
constexpr Duration stuck_call = 2min;

// One call to a plugin.
struct CallWords {
  std::string_view doing;
  std::string_view preposition;
  std::string_view under_way;  // These two are causes.
  std::string_view failed;
};

CallWords words_for(const CsiClaim& claim) {
  const bool is_leaving = claim.step == ClaimStep::withdrawn || claim.step == ClaimStep::revoked;
  if (claim.mount.step == MountStep::unstaging) return {"Unstaging", "on", "unstaging", "unstage_failed"};
  if (is_leaving || claim.mount.step == MountStep::unpublishing)
    return {"Unmounting", "on", "unmounting", "unmount_failed"};
  if (claim.mount.step == MountStep::staging) return {"Staging", "on", "staging", "stage_failed"};
  if (claim.mount.step == MountStep::published) return {"Expanding", "on", "expanding", "expand_failed"};
  return {"Mounting", "on", "mounting", "mount_failed"};
}

// A claim or an attachment, with the call that it needs next.
template <class Use>
Chain trace_call(const Inquiry& inquiry, const Use& use, const CallWords& words, const Setback& setback,
                 const std::string& waits_for, Chain plugin) {
  const std::string call = fmt::format("{} volume {} {} node {}", words.doing, quote(use.volume_id.text),
                                       words.preposition, quote(use.node_name));
  Step step{.about = about_volume(use.namespace_, use.volume_id), .cause = words.under_way};
  if (!plugin.empty()) {
    step.text = call + " waits for its plugin.";
    return because(std::move(step), std::move(plugin));
  }
  if (!waits_for.empty()) {
    if (waits_for.find("lease") != std::string::npos) step.cause = "lease_expired";
    step.text = fmt::format("{} has to wait: {}.", call, waits_for);
    return {std::move(step)};
  }
  const Advice look{"See how its plugin is, and read that plugin's log.",
                    command("plugin status", "", {use.plugin_id})};
  if (setback.failures > 0) {
    step.cause = words.failed;
    if (to_lower(setback.error).find("busy") != std::string::npos)
      step.advice.push_back({fmt::format(
          "End whatever still has files of the volume open on node {}; `fuser -vm` on the mount shows it.",
          quote(use.node_name))});
    step.advice.push_back(look);
    return {with_setback(std::move(step), call, setback, inquiry.now)};
  }
  const Duration age = inquiry.now - use.modify_time;
  step.text = call + " is under way.";
  if (age < slow_call) return {std::move(step)};
  step.cause = "plugin_slow";
  step.outlook = age < stuck_call ? Outlook::waiting : Outlook::stuck;
  step.text =
      fmt::format("{} has had no answer from plugin {} for {}.", call, quote(use.plugin_id), roughly(age));
  step.next = "A call that times out is repeated until the plugin answers.";
  step.advice = {look};
  return {std::move(step)};
}

Step ailing_mount(const CsiClaim& claim) {
  return {.about = about_volume(claim.namespace_, claim.volume_id),
          .cause = "volume_ailing",
          .outlook = Outlook::stuck,
          .text = fmt::format("Volume {} is mounted on node {}, but: {}", quote(claim.volume_id.text),
                              quote(claim.node_name), claim.mount.ailment)};
}

}  // namespace

Step with_setback(Step step, std::string_view call, const Setback& setback, Timestamp now) {
  std::string_view error = setback.error;
  const bool is_repeated = !error.ends_with(volumes::not_repeated);
  if (!is_repeated) error.remove_suffix(volumes::not_repeated.size());
  // A call that outlasts its deadline gets no answer, and its repetitions are turned away while it runs.
  const bool is_slow =
      matches_glob("* got no answer: *", error) || matches_glob("* failed with ABORTED: *", error);
  if (is_slow) step.cause = "plugin_slow";
  step.text = fmt::format("{} {} {}: {}", call, is_slow ? "is slow, and has been tried" : "has failed",
                          setback.failures == 1 ? "once" : count_of(setback.failures, "time"), error);
  if (setback.failures >= failures_when_stuck || !is_repeated) step.outlook = Outlook::stuck;
  step.next = is_repeated ? fmt::format("The next try is {}.", due(setback.next_retry.value_or(now), now))
                          : capitalized(std::string(volumes::not_repeated.substr(2))) + ".";
  return step;
}

Chain trace_mount(Inquiry& inquiry, const CsiClaim& claim) {
  const MountStatus& mount = claim.mount;
  if (claim.step == ClaimStep::granted && mount.step == MountStep::published) {
    if (!mount.ailment.empty()) return {ailing_mount(claim)};
    if (mount.setback.failures == 0) return {};
  }
  return trace_call(inquiry, claim, words_for(claim), mount.setback, mount.waits_for,
                    trace_node_plugin(inquiry, claim.plugin_id, claim.node_id));
}

Chain trace(Inquiry& inquiry, const CsiAttachment& attachment) {
  if (attachment.step == AttachStep::attached || attachment.step == AttachStep::detached) return {};
  const CallWords words = attachment.step == AttachStep::attaching
                              ? CallWords{"Attaching", "to", "attaching", "attach_failed"}
                              : CallWords{"Detaching", "from", "detaching", "detach_failed"};
  return trace_call(inquiry, attachment, words, attachment.setback, attachment.waits_for,
                    trace_controller(inquiry, attachment.plugin_id));
}

}  // namespace berth::why

#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// Seen from the volume, the one that waits may just as well be the one too many.
Chain naming_the_waiter(Chain chain, const CsiClaim& claim) {
  if (chain.size() != 2 || chain.back().cause != "volume_in_use") return chain;
  Step waiter{.about = {{SubjectKind::allocation, claim.alloc_id, "", claim.namespace_}, "read-job"},
              .cause = "volume_wanted",
              .text = fmt::format("Allocation {} of job {} waits for it.", short_id(claim.alloc_id),
                                  quote(claim.job_id)),
              .advice = {{"If the job that waits was not meant to have it, stop that one.",
                          command("job stop", claim.namespace_, {claim.job_id})}}};
  chain.insert(chain.end() - 1, std::move(waiter));
  return chain;
}

// Those who use the disk, or have yet to let go of it.
Chain trace_users(Inquiry& inquiry, const CsiVolume& volume) {
  const std::string disk = store::disk_key(volume);
  Chain worst;
  for (const Ref<CsiClaim>& claim : inquiry.state.csi_claims_by_disk().of(disk)) {
    if (!is_stuck(worst)) keep_worse(worst, naming_the_waiter(trace(inquiry, *claim), *claim));
  }
  for (const Ref<CsiAttachment>& attachment : inquiry.state.attachments_by_disk().of(disk)) {
    // While a claim holds it, that claim tells why.
    const bool may_be_held = attachment->step == AttachStep::releasing && !worst.empty();
    if (!is_stuck(worst) && !may_be_held) keep_worse(worst, trace(inquiry, *attachment));
  }
  return worst;
}

Chain trace_given_up(const CsiVolume& volume) {
  if (volume.setback.error.empty()) return {};
  return {{.about = about(volume),
           .cause = "change_refused",
           .outlook = Outlook::ok,
           .text = fmt::format("Volume {} can be used, but its last change was given up: {}",
                               quote(volume.id.text), volume.setback.error)}};
}

Chain trace_foreign_use(const CsiVolume& volume) {
  if (volume.foreign_attachments.empty()) return {};
  return {{.about = about(volume),
           .cause = "foreign_attachment",
           .outlook = Outlook::stuck,
           .text = fmt::format("Something other than Berth has attached volume {} to {}.",
                               quote(volume.id.text), quote(join(volume.foreign_attachments, ", "))),
           .next = "Berth leaves that attachment alone.",
           .advice = {{"If nothing uses it there, detach it at the provider."}}}};
}

Chain trace_unserved(Inquiry& inquiry, const CsiVolume& volume) {
  Chain plugin = trace_node_plugin(inquiry, volume.plugin_id, "");
  if (plugin.empty()) plugin = trace_controller(inquiry, volume.plugin_id);
  if (plugin.empty()) return {};
  return because({.about = about(volume),
                  .cause = "plugin_needed",
                  .text = fmt::format("Volume {} cannot be taken into use without its plugin {}.",
                                      quote(volume.id.text), quote(volume.plugin_id))},
                 std::move(plugin));
}

struct IntentWords {
  std::string_view doing;
  std::string_view under_way;
  std::string_view failed;
};

IntentWords words_for(VolumeIntent intent) {
  if (intent == VolumeIntent::creating) return {"Creating", "creating", "create_failed"};
  if (intent == VolumeIntent::deleting) return {"Deleting", "deleting", "delete_failed"};
  return {"Expanding", "expanding", "expand_failed"};
}

}  // namespace

Chain trace_intent(Inquiry& inquiry, const CsiVolume& volume) {
  if (volume.intent == VolumeIntent::none) return {};
  const IntentWords words = words_for(volume.intent);
  const std::string call = fmt::format("{} volume {}", words.doing, quote(volume.id.text));
  Step step{.about = about(volume), .cause = words.under_way};
  if (Chain controller = trace_controller(inquiry, volume.plugin_id); !controller.empty()) {
    step.text = call + " waits for its plugin's controller.";
    return because(std::move(step), std::move(controller));
  }
  if (volume.setback.failures > 0) {
    step.cause = words.failed;
    step = with_setback(std::move(step), call, volume.setback, inquiry.now);
    if (!volume.setback.next_retry && volume.unanswered_by.empty()) {
      step.outlook = Outlook::stuck;
      step.next = "It is tried again when the volume or its plugin changes.";
    }
    return {std::move(step)};
  }
  step.text = volume.setback.error.empty() ? fmt::format("{} has been under way for {}.", call,
                                                         roughly(inquiry.now - volume.modify_time))
                                           : fmt::format("{} has to wait: {}", call, volume.setback.error);
  return because(std::move(step), volume.external_id.empty() ? Chain() : trace_users(inquiry, volume));
}

Chain trace(Inquiry& inquiry, const CsiVolume& volume) {
  if (Chain intent = trace_intent(inquiry, volume); !intent.empty()) return intent;
  Chain worst = trace_users(inquiry, volume);
  if (outlook_of(worst) != Outlook::ok) return worst;
  keep_worse(worst, trace_given_up(volume));
  keep_worse(worst, trace_foreign_use(volume));
  keep_worse(worst, trace_unserved(inquiry, volume));
  return worst;
}

Chain trace(Inquiry& inquiry, const HostVolume& volume) {
  if (volume.state == HostVolumeState::ready) return {};
  Step step{.about = about(volume), .cause = "host_volume_unavailable", .outlook = Outlook::stuck};
  if (volume.state == HostVolumeState::pending || volume.deleting) {
    step.cause = volume.deleting ? "deleting" : "creating";
    step.outlook = Outlook::waiting;
    step.text = fmt::format("Host volume {} waits for its node to {} it.", quote(volume.name),
                            volume.deleting ? "delete" : "create");
  } else {
    step.text =
        fmt::format("Host volume {} is unavailable: {}.", quote(volume.name), volume.state_description);
  }
  return because(std::move(step), trace_silence(inquiry, volume.node_id));
}

}  // namespace berth::why

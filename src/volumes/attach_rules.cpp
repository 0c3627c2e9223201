#include "volumes/attach_rules.hpp"

#include <algorithm>

namespace berth::volumes {
namespace {

CsiAttachment finish(CsiAttachment attachment, AttachStep step) {
  attachment.step = step;
  attachment.unanswered_by.clear();
  attachment.was_not_found = false;
  attachment.setback = {};
  return attachment;
}

}  // namespace

std::optional<ControllerStep> due_step(const CsiAttachment& attachment, bool is_held) {
  switch (attachment.step) {
    case AttachStep::attaching:
      // An attach that may still be running could land after its detach.
      return is_held || !attachment.unanswered_by.empty() ? ControllerStep::attach : ControllerStep::detach;
    case AttachStep::releasing:
      return is_held ? std::nullopt : std::optional(ControllerStep::detach);
    case AttachStep::detaching:
      return ControllerStep::detach;
    case AttachStep::attached:
    case AttachStep::detached:
      break;
  }
  return std::nullopt;
}

CsiAttachment before_call(CsiAttachment attachment, ControllerStep step, const std::string& instance) {
  const AttachStep next = step == ControllerStep::attach ? AttachStep::attaching : AttachStep::detaching;
  if (std::exchange(attachment.step, next) != next) attachment.setback = {};
  attachment.may_be_attached = true;
  attachment.unanswered_by = instance;
  attachment.waits_for.clear();
  attachment.setback.next_retry.reset();
  return attachment;
}

CsiAttachment after_call(CsiAttachment attachment, const CsiAttachment& earlier,
                         const csi::Outcome<csi::Reply>& outcome) {
  const bool is_attach = attachment.step == AttachStep::attaching;
  if (outcome) {
    attachment.publish_context = is_attach ? std::get<csi::Published>(*outcome).publish_context : StringMap();
    return finish(std::move(attachment), is_attach ? AttachStep::attached : AttachStep::detached);
  }

  const csi::Failure& failure = outcome.failure();
  if (failure.reach == csi::Reach::not_sent) {
    attachment.unanswered_by = earlier.unanswered_by;
    attachment.may_be_attached = earlier.may_be_attached;
  }
  if (!csi::is_definite(failure)) return attachment;

  attachment.unanswered_by.clear();
  const bool is_not_found = failure.code == csi::Code::not_found;
  if (is_attach) attachment.was_not_found = is_not_found;
  // By itself, NOT_FOUND from a detach vouches for nothing. After the same from the attach there is nothing
  // to undo.
  const bool was_never_there = !is_attach && is_not_found && attachment.was_not_found;
  return was_never_there ? finish(std::move(attachment), AttachStep::detached) : attachment;
}

Discrepancies compare_with_provider(const std::vector<CsiAttachment>& attachments,
                                    const std::set<std::string>& published_node_ids, uint64_t listed_at) {
  Discrepancies found;
  std::set<std::string> accounted_for;
  for (const CsiAttachment& attachment : attachments) {
    if (attachment.step != AttachStep::detached) accounted_for.insert(attachment.external_node_id);
  }
  for (const CsiAttachment& attachment : attachments) {
    const bool is_published = published_node_ids.contains(attachment.external_node_id);
    const bool is_missing =
        attachment.step == AttachStep::attached && !attachment.is_doubted && !is_published;
    const bool is_left_over = attachment.step == AttachStep::detached && is_published &&
                              accounted_for.insert(attachment.external_node_id).second;
    if (!attachment.needs_controller || attachment.modify_index > listed_at) continue;
    if (is_missing || is_left_over) {
      found.reopened.push_back(attachment);
      found.reopened.back().step = is_missing ? AttachStep::attaching : AttachStep::detaching;
    }
  }
  std::ranges::set_difference(published_node_ids, accounted_for, std::back_inserter(found.foreign));
  return found;
}

}  // namespace berth::volumes

#include "server/attacher.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "server/csi_claims.hpp"
#include "server/recovery/doubts.hpp"
#include "server/recovery/sweeps.hpp"
#include "volumes/retry.hpp"

namespace berth::server {
namespace {

using volumes::ControllerStep;

// Short at first, since other attaches to the node wait. A repeat continues the same operation.
Duration deadline_after(int timeouts) {
  constexpr Duration first = 20s;
  constexpr int most_doublings = 3;
  return first * (1 << std::min(timeouts, most_doublings));
}

bool is_held(const store::State& state, const CsiAttachment& attachment) {
  return std::ranges::any_of(state.csi_claims_by_disk().of(store::disk_key(attachment)),
                             [&](const Ref<CsiClaim>& claim) {
                               return claim->attachment_id == attachment.id && holds_disk(*claim);
                             });
}

csi::Call request_for(const store::State& state, const CsiAttachment& attachment, ControllerStep step,
                      const CsiControllerInfo& abilities) {
  const Ref<CsiVolume> volume = volume_of(state, attachment);
  const StringMap& secrets = volume ? volume->secrets : attachment.orphaned_secrets;
  if (step == ControllerStep::detach) {
    return csi::ControllerUnpublishVolume{attachment.external_id, attachment.external_node_id, secrets};
  }
  return csi::ControllerPublishVolume{
      .volume = attachment.external_id,
      .node_id = attachment.external_node_id,
      .capability = csi::capability_for(attachment.capability, attachment.mount_options,
                                        abilities.supports_single_node_multi_writer),
      .read_only = attachment.read_only && abilities.supports_read_only_attach,
      .secrets = secrets,
      .context = volume ? volume->context : StringMap(),
  };
}

std::string_view rpc_of(ControllerStep step) {
  return step == ControllerStep::attach ? csi::ControllerPublishVolume::rpc
                                        : csi::ControllerUnpublishVolume::rpc;
}

}  // namespace

Attacher::Attacher(const Context& context, ControllerCalls& controllers)
    : context_(context),
      controllers_(controllers),
      watch_(controllers.watch([this](const std::string& plugin_id) { wake_all_of(plugin_id); })) {
  for (const auto& [id, attachment] : context_.state().table<CsiAttachment>().rows()) {
    wake(id);
  }
}

void Attacher::observe(const store::ChangeSet& changes) {
  if (may_end_doubts(context_.state(), changes)) {
    for (const auto& [id, attachment] : context_.state().table<CsiAttachment>().rows()) {
      wake(id);
    }
  }
  for (const store::Change<CsiAttachment>& change : changes.of<CsiAttachment>()) {
    wake(change.key);
  }
  for (const auto& [id, before, after] : changes.of<CsiClaim>()) {
    if (before && (!after || after->step != before->step)) wake(before->attachment_id);
  }
  for (const store::Change<CsiVolume>& change : changes.of<CsiVolume>()) {
    for (const auto& attachment :
         context_.state().attachments_by_disk().of(store::disk_key(change.latest()))) {
      wake(attachment->id);
    }
  }
}

void Attacher::wake(const std::string& id) {
  if (!woken_.insert(id).second) return;
  context_.executor.post(lifetime_.guard([this, id] {
    woken_.erase(id);
    take_turn(id);
  }));
}

void Attacher::wake_all_of(const std::string& plugin_id) {
  for (const auto& [id, attachment] : context_.state().table<CsiAttachment>().rows()) {
    const bool is_at_rest =
        attachment->step == AttachStep::attached || attachment->step == AttachStep::detached;
    if (attachment->plugin_id == plugin_id && !is_at_rest) wake(id);
  }
}

std::optional<Attacher::Work> Attacher::work_for(const std::string& id) {
  const store::State& state = context_.state();
  const Ref<CsiAttachment> attachment = state.find<CsiAttachment>(id);
  const auto step = attachment ? volumes::due_step(*attachment, is_held(state, *attachment)) : std::nullopt;
  if (!step || is_in_doubt(state, *attachment)) {
    pauses_.erase(id);
    return std::nullopt;
  }
  Result<Controller> controller = controllers_.choose(attachment->plugin_id, attachment->unanswered_by);
  if (!controller) {
    pauses_.erase(id);  // So the call is made at once when the plugin returns.
    note_wait(*attachment, controller.error().message);
    return std::nullopt;
  }
  if (const auto found = pauses_.find(id); found != pauses_.end()) {
    const Pause& pause = found->second;
    const bool is_same_call = pause.step == step && pause.instance == controller->instance &&
                              pause.volume == volume_of(state, *attachment);
    if (is_same_call && !pause.is_over) return std::nullopt;
  }
  return Work{attachment, *step, *std::move(controller)};
}

void Attacher::note_wait(const CsiAttachment& attachment, const std::string& reason) {
  if (attachment.waits_for == reason) return;
  Edit edit(context_);
  CsiAttachment waiting = attachment;
  waiting.waits_for = reason;
  waiting.setback.next_retry.reset();
  edit.put(std::move(waiting));
  edit.commit();
}

// It never waits for the node while it has the disk's turn, or one slow node would hold up the others.
void Attacher::take_turn(const std::string& id) {
  const std::optional<Work> foreseen = busy_.contains(id) ? std::nullopt : work_for(id);
  if (!foreseen) return;
  busy_.insert(id);
  const auto proceed = [this, id](const Turns::Turn& turn) {
    busy_.erase(id);
    const std::optional<Work> work = work_for(id);
    if (work && (work->step == ControllerStep::detach || take_node(*work->attachment))) call(*work, turn);
  };
  controllers_.disk_turns().take(store::disk_key(*foreseen->attachment), lifetime_.guard(proceed));
}

// If the node is taken, the attachment joins its queue.
bool Attacher::take_node(const CsiAttachment& attachment) {
  NodeQueue& queue = queues_[attachment.node_id];
  if (!std::exchange(queue.has_call, true)) return true;
  if (std::ranges::count(queue.waiting, attachment.id) == 0) queue.waiting.push_back(attachment.id);
  return false;
}

// Goes down the queue until one takes the node. The first may have nothing left to do, or wait for its disk.
void Attacher::pass_node_on(const std::string& node_id) {
  const auto found = queues_.find(node_id);
  if (found == queues_.end() || found->second.has_call) return;
  std::deque<std::string>& waiting = found->second.waiting;
  if (waiting.empty()) return static_cast<void>(queues_.erase(found));
  take_turn(waiting.front());
  waiting.pop_front();
  context_.executor.post(lifetime_.guard([this, node_id] { pass_node_on(node_id); }));
}

void Attacher::call(const Work& work, const Turns::Turn& turn) {
  const CsiAttachment& attachment = *work.attachment;
  busy_.insert(attachment.id);
  Edit edit(context_);
  edit.put(volumes::before_call(attachment, work.step, work.controller.instance));
  edit.commit();

  const auto pause = pauses_.find(attachment.id);
  const CsiControllerInfo abilities = work.controller.info.controller_info.value_or(CsiControllerInfo());
  work.controller.calls->call(request_for(context_.state(), attachment, work.step, abilities),
                              deadline_after(pause == pauses_.end() ? 0 : pause->second.timeouts),
                              lifetime_.guard([this, work, turn](const csi::Outcome<csi::Reply>& outcome) {
                                record(work, outcome);
                              }));
}

void Attacher::record(const Work& work, const csi::Outcome<csi::Reply>& outcome) {
  const CsiAttachment& earlier = *work.attachment;
  busy_.erase(earlier.id);
  wake(earlier.id);
  if (work.step == ControllerStep::attach) {
    queues_.at(earlier.node_id).has_call = false;
    pass_node_on(earlier.node_id);
  }

  const Ref<CsiAttachment> stored = context_.state().find<CsiAttachment>(earlier.id);
  if (!stored) return;
  CsiAttachment attachment = volumes::after_call(*stored, earlier, outcome);
  if (attachment.step == stored->step) {
    attachment.setback = pause_after(work, outcome.failure(), stored->setback.failures + 1);
  } else {
    pauses_.erase(earlier.id);
    log::info("volume {} is {} node {}", quote(attachment.volume_id.text),
              attachment.step == AttachStep::attached ? "attached to" : "detached from",
              quote(attachment.node_name));
  }

  // A tombstone is of use only beside the provider's list, and with the volume's secrets.
  const CsiControllerInfo abilities = work.controller.info.controller_info.value_or(CsiControllerInfo());
  const bool can_be_audited =
      abilities.supports_list_volumes_attached_nodes && volume_of(context_.state(), attachment);
  Edit edit(context_);
  if (work.step == ControllerStep::attach && !can_be_audited) sweep_if_refused(edit, attachment);
  if (attachment.step == AttachStep::detached && !can_be_audited) {
    edit.erase(stored);
  } else {
    edit.put(std::move(attachment));
  }
  edit.commit();
}

Setback Attacher::pause_after(const Work& work, const csi::Failure& failure, int failures) {
  const std::string& id = work.attachment->id;
  Pause& pause = pauses_[id];
  pause = {.step = work.step,
           .instance = work.controller.instance,
           .volume = volume_of(context_.state(), *work.attachment),
           .timeouts = pause.timeouts + (failure.code == csi::Code::deadline_exceeded ? 1 : 0)};
  Setback setback{.error = csi::describe(rpc_of(work.step), failure), .failures = failures};
  log::warn("volume {} on node {}: {}", quote(work.attachment->volume_id.text),
            quote(work.attachment->node_name), quote(setback.error));

  using enum volumes::Direction;
  if (const auto length =
          volumes::pause_after(failure, failures, work.step == ControllerStep::attach ? taking : releasing)) {
    setback.next_retry = context_.executor.wall_time() + *length;
    pause.timer = context_.executor.after(*length, [this, id] {
      pauses_.at(id).is_over = true;
      wake(id);
    });
  } else {
    setback.error += volumes::not_repeated;
  }
  return setback;
}

}  // namespace berth::server

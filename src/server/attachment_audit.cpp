#include "server/attachment_audit.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "server/edit.hpp"
#include "server/recovery/doubts.hpp"
#include "server/recovery/sweeps.hpp"
#include "volumes/attach_rules.hpp"

namespace berth::server {
namespace {

constexpr Duration interval = 1min;
constexpr Duration delay_after_detach = 5s;
constexpr Duration page_deadline = 1min;
constexpr int page_size = 500;

// After this, the disk on that node is taken for someone else's doing.
constexpr Duration tombstone_life = 15min;

bool lists_published_nodes(const CsiPlugin& plugin) {
  return plugin.controller && plugin.controller->supports_attach_detach &&
         plugin.controller->supports_list_volumes && plugin.controller->supports_list_volumes_attached_nodes;
}

}  // namespace

AttachmentAudit::AttachmentAudit(const Context& context, ControllerCalls& controllers)
    : context_(context), controllers_(controllers) {
  run_within(delay_after_detach);
}

void AttachmentAudit::observe(const store::ChangeSet& changes) {
  if (may_end_doubts(context_.state(), changes)) run_within(0s);
  for (const auto& [id, before, after] : changes.of<CsiAttachment>()) {
    if (!after) reopened_.erase(id);
    if (!after || !before) continue;
    const bool is_new_tombstone = after->step == AttachStep::detached && !reopened_.contains(id);
    // Perhaps because the disk is still on the node that it was detached from.
    const bool is_refused =
        after->step == AttachStep::attaching && after->setback.failures > before->setback.failures;
    if (is_new_tombstone || is_refused) run_within(delay_after_detach);
  }
}

void AttachmentAudit::run_within(Duration delay) {
  const Instant due = context_.executor.now() + delay;
  if (due_ && *due_ <= due) return;
  due_ = due;
  timer_ = context_.executor.after(delay, [this] { run(); });
}

void AttachmentAudit::run() {
  due_.reset();
  run_within(interval);
  bury_tombstones();

  std::set<std::string> in_use;
  for (const auto& [key, volume] : context_.state().table<CsiVolume>().rows()) {
    in_use.insert(volume->plugin_id);
  }
  for (const auto& [id, plugin] : context_.state().table<CsiPlugin>().rows()) {
    if (!lists_published_nodes(*plugin) || !in_use.contains(id)) continue;
    Result<Controller> controller = controllers_.choose(id);
    if (!controller || !listing_.insert(id).second) continue;
    fetch_page(std::make_shared<Listing>(Listing{id, *std::move(controller), context_.store.index()}), "");
  }
}

void AttachmentAudit::bury_tombstones() {
  Edit edit(context_);
  for (const Ref<CsiAttachment>& attachment : edit.state().table<CsiAttachment>().with_prefix("")) {
    if (attachment->step == AttachStep::detached && edit.now() - attachment->modify_time > tombstone_life) {
      edit.erase(attachment);
    }
  }
  edit.commit();
}

// A listing that breaks off is dropped, and the next begins afresh.
void AttachmentAudit::fetch_page(const std::shared_ptr<Listing>& listing, const std::string& token) {
  const auto received = [this, listing](const csi::Outcome<csi::VolumePage>& page) {
    if (!page) {
      log::debug("plugin {}: {}", quote(listing->plugin_id),
                 quote(csi::describe(csi::ListVolumes::rpc, page.failure())));
      return static_cast<void>(listing_.erase(listing->plugin_id));
    }
    for (const csi::Volume& volume : page->volumes) {
      listing->published[volume.id].insert(volume.published_node_ids.begin(),
                                           volume.published_node_ids.end());
    }
    if (!page->next_token.empty() && listing->tokens.insert(page->next_token).second) {
      return fetch_page(listing, page->next_token);
    }
    listing_.erase(listing->plugin_id);
    compare(*listing);
  };
  csi::ask(*listing->controller.calls, csi::ListVolumes{page_size, token}, page_deadline,
           lifetime_.guard(received));
}

// A disk that the listing lacks proves nothing, since pages may miss entries.
void AttachmentAudit::compare(const Listing& listing) {
  Edit edit(context_);
  for (const Ref<CsiVolume>& volume : edit.state().table<CsiVolume>().with_prefix("")) {
    const auto nodes = listing.published.find(volume->external_id);
    if (volume->plugin_id != listing.plugin_id || nodes == listing.published.end()) continue;
    if (is_in_doubt(edit.state(), *volume)) continue;
    sweep_listed(edit, *volume, nodes->second);

    std::vector<CsiAttachment> attachments;
    for (const Ref<CsiAttachment>& attachment :
         edit.state().attachments_by_disk().of(store::disk_key(*volume))) {
      attachments.push_back(*attachment);
    }
    volumes::Discrepancies found =
        volumes::compare_with_provider(attachments, nodes->second, listing.began_at);
    for (CsiAttachment& attachment : found.reopened) {
      const bool is_missing = attachment.step == AttachStep::attaching;
      log::warn("the provider says that volume {} is {} node {}; {} it again", quote(volume->id.text),
                is_missing ? "not on" : "still on", quote(attachment.node_name),
                is_missing ? "attaching" : "detaching");
      if (!is_missing) reopened_.insert(attachment.id);
      edit.put(std::move(attachment));
    }
    if (found.foreign != volume->foreign_attachments) {
      CsiVolume noted = *volume;
      noted.foreign_attachments = std::move(found.foreign);
      edit.put(std::move(noted));
    }
  }
  edit.commit();
}

}  // namespace berth::server

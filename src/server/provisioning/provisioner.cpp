#include "server/provisioning/provisioner.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "server/provisioning/disks.hpp"
#include "server/provisioning/job_volumes.hpp"
#include "server/provisioning/revision.hpp"

namespace berth::server {
namespace {

// For a release that is under way, so that a job can be stopped and its volume removed in one breath.
constexpr Duration release_patience = 15s;

}  // namespace

void Provisioner::resume() {
  creating_jobs_.clear();
  for (const auto& [key, job] : context_.state().table<Job>().rows()) {
    if (creates_volumes(*job)) creating_jobs_.insert(key);
  }
  serve_jobs_soon();
  intents_.resume();
}

void Provisioner::observe(const store::ChangeSet& changes) {
  intents_.observe(changes);
  for (const store::Change<Job>& change : changes.of<Job>()) {
    if (change.after && creates_volumes(*change.after)) {
      creating_jobs_.insert(change.key);
    } else {
      creating_jobs_.erase(change.key);
    }
  }
  const bool is_concerned = !changes.of<Job>().empty() || !changes.of<Node>().empty() ||
                            !changes.of<CsiPlugin>().empty() || !changes.of<CsiVolume>().empty();
  if (is_concerned) serve_jobs_soon();
}

void Provisioner::serve_jobs_soon() {
  if (creating_jobs_.empty() || std::exchange(jobs_are_due_, true)) return;
  context_.executor.post(lifetime_.guard([this] {
    jobs_are_due_ = false;
    std::vector<Ref<Job>> jobs;
    for (const std::string& key : creating_jobs_) {
      if (Ref<Job> job = context_.state().find<Job>(key)) jobs.push_back(std::move(job));
    }
    Edit edit(context_);
    for (const std::string& key : provide_job_volumes(edit, std::move(jobs))) {
      intents_.hurry(key);
    }
    edit.commit();
  }));
}

void Provisioner::submit(CsiVolume spec, VolumeOrigin origin, Answered done) {
  const Answered gated = [this, done = std::move(done)](const Result<Submitted>& outcome) {
    context_.store.when_durable(
        [done, outcome](const Status& durable) { durable ? done(outcome) : done(durable.error()); });
  };
  const std::string plugin_id = spec.plugin_id;
  errands_.wait_for_plugin(plugin_id,
                           [this, spec = std::move(spec), origin, gated] { admit(spec, origin, gated); });
}

void Provisioner::admit(const CsiVolume& spec, VolumeOrigin origin, const Answered& done) {
  Result<Admission> first = admit_csi_volume(context_.state(), spec, origin);
  if (!first) return done(first.error());
  if (first->inquiry == Inquiry::none) return accept(*std::move(first), done);

  const auto inspected = [this, spec, origin, done,
                          disk = store::disk_key(first->volume)](Result<DiskFindings> findings) {
    if (!findings) return done(findings.error());
    // The state has moved on while the plugin was asked.
    Result<Admission> admission = admit_csi_volume(context_.state(), spec, origin);
    if (!admission) return done(admission.error());
    if (store::disk_key(admission->volume) != disk) {
      return done(make_error(ErrorKind::conflict, "{} changed meanwhile; submit it again", mention(spec)));
    }
    if (findings->disk && admission->inquiry == Inquiry::disk) adopt(admission->volume, *findings->disk);
    std::ranges::move(findings->warnings, std::back_inserter(admission->warnings));
    accept(*std::move(admission), done);
  };
  inspect_disk(context_, errands_, *std::move(first), inspected);
}

void Provisioner::accept(Admission admission, const Answered& done) {
  const CsiVolume& volume = admission.volume;
  const std::string key = store::key_of(volume);
  if (const Ref<CsiVolume> stored = context_.state().find<CsiVolume>(key); !stored || *stored != volume) {
    Edit edit(context_);
    if (stored && volume.capacity > stored->capacity) share_capacity(edit, volume);
    edit.put(volume);
    edit.commit();
  }
  when_settled(key, {}, [this, key, done, warnings = std::move(admission.warnings)](const Status& outcome) {
    if (!outcome) return done(outcome.error());
    const Ref<CsiVolume> settled = context_.state().find<CsiVolume>(key);
    if (!settled) return done(make_error(ErrorKind::conflict, "the volume was deleted meanwhile"));
    done(Submitted{settled, warnings});
  });
}

void Provisioner::remove(const std::string& namespace_, const VolumeId& id, Removal removal,
                         StringMap secrets, Done done) {
  const Done gated = [this, done = std::move(done)](const Status& outcome) {
    context_.store.when_durable(
        [done, outcome](const Status& durable) { done(durable ? outcome : durable); });
  };
  const Result<Ref<CsiVolume>> found = find_csi_volume(context_.state(), namespace_, id);
  if (!found) return gated(found.error());
  const auto is_decided = [this, meant = *found, removal] {
    const Ref<CsiVolume> volume = latest_of(context_.state(), *meant);
    const std::optional<Obstacle> obstacle =
        volume ? obstacle_to(removal, context_.state(), *volume) : std::nullopt;
    return !obstacle || !obstacle->is_passing;
  };
  errands_.wait_until({store::topic<CsiClaim>(), store::topic<CsiAttachment>()}, release_patience, is_decided,
                      [this, meant = *found, removal, secrets = std::move(secrets), gated] {
                        const Status begun = begin_removal(*meant, removal);
                        begun ? when_settled(store::key_of(*meant), secrets, gated) : gated(begun);
                      });
}

Status Provisioner::begin_removal(const CsiVolume& meant, Removal removal) {
  const Ref<CsiVolume> stored = latest_of(context_.state(), meant);
  if (!stored) return not_found("{} was removed meanwhile", mention(meant));
  if (const auto obstacle = obstacle_to(removal, context_.state(), *stored)) return obstacle->error;
  Edit edit(context_);
  if (removal == Removal::destroy && may_have_disk(*stored)) {
    CsiVolume doomed = *stored;
    doomed.intent = VolumeIntent::deleting;
    if (!doomed.external_id.empty()) doomed.setback = {};
    edit.put(std::move(doomed));
  } else {
    edit.erase(stored);
  }
  edit.commit();
  return {};
}

// If the intent cannot be stored, that is the answer, however the wait for it ends.
void Provisioner::when_settled(const std::string& key, StringMap secrets, Done done) {
  const auto unstored = std::make_shared<Status>();
  context_.store.when_durable([unstored](const Status& durable) { *unstored = durable; });
  intents_.await(key, std::move(secrets), [unstored, done = std::move(done)](const Status& outcome) {
    done(*unstored ? outcome : *unstored);
  });
}

void Provisioner::list_external(const std::string& plugin_id, const PageRequest& page,
                                Listed<csi::Volume> done) {
  list_disks(context_, errands_, plugin_id, page, std::move(done));
}

}  // namespace berth::server

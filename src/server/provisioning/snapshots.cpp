#include "server/provisioning/snapshots.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "model/csi_volume_rules.hpp"
#include "server/provisioning/disks.hpp"
#include "server/provisioning/intents.hpp"

namespace berth::server {
namespace {

// How long a request waits for a snapshot that has been cut to become ready, and how long the server does.
constexpr Duration readiness_patience = 10s;
constexpr Duration longest_taking = 24h;

constexpr Duration shortest_pause = 250ms;
constexpr Duration longest_pause = 30s;

int64_t seconds_since_epoch(Timestamp time) {
  return std::chrono::duration_cast<std::chrono::seconds>(time.time_since_epoch()).count();
}

void describe(CsiSnapshot& snapshot, const csi::Snapshot& said) {
  snapshot.id = said.id;
  if (!said.source.empty()) snapshot.external_source_volume_id = said.source;
  snapshot.size_bytes = said.size_bytes;
  snapshot.create_time = seconds_since_epoch(said.created);
  snapshot.is_ready = said.ready;
}

std::vector<Ref<CsiVolume>> volumes_of(const store::State& state, const std::string& namespace_,
                                       const std::string& plugin_id) {
  std::vector<Ref<CsiVolume>> volumes =
      state.table<CsiVolume>().with_prefix(store::volume_key(namespace_, {}));
  std::erase_if(volumes, [&](const Ref<CsiVolume>& volume) { return volume->plugin_id != plugin_id; });
  return volumes;
}

StringMap agreed_secrets(const std::vector<Ref<CsiVolume>>& volumes) {
  StringMap agreed;
  for (const Ref<CsiVolume>& volume : volumes) {
    if (volume->secrets.empty()) continue;
    if (!agreed.empty() && agreed != volume->secrets) return {};
    agreed = volume->secrets;
  }
  return agreed;
}

Status check_can_snapshot(const store::State& state, const std::string& plugin_id) {
  const Result<Ref<CsiPlugin>> plugin = find_csi_plugin(state, plugin_id);
  if (!plugin) return plugin.error();
  return check_ability(**plugin, &CsiControllerInfo::supports_create_delete_snapshot,
                       "take or delete snapshots");
}

Status check_source(const store::State& state, const CsiVolume& source, const CsiSnapshot& request) {
  if (!request.plugin_id.empty() && request.plugin_id != source.plugin_id) {
    return invalid("{} belongs to plugin {}, not {}", mention(source), quote(source.plugin_id),
                   quote(request.plugin_id));
  }
  if (source.intent == VolumeIntent::creating || source.intent == VolumeIntent::deleting) {
    return make_error(ErrorKind::conflict, "{} is still being {}", mention(source),
                      participle_of(source.intent));
  }
  const Status valid = check_snapshot_request(request.name, request.parameters, request.secrets);
  return valid ? check_can_snapshot(state, source.plugin_id) : valid;
}

bool is_passing(const csi::Failure& failure) {
  return !csi::is_definite(failure) || failure.code == csi::Code::unavailable ||
         failure.code == csi::Code::deadline_exceeded || failure.code == csi::Code::cancelled;
}

// A refusal of the request says nothing against the snapshot. Nor does any error once the source is gone,
// when the snapshot may be all that is left of the data.
bool condemns_snapshot(const csi::Failure& failure, const Ref<CsiVolume>& source) {
  if (!source || source->intent == VolumeIntent::deleting) return false;
  return !is_refusal(failure) || failure.code == csi::Code::resource_exhausted;
}

Status check_can_delete(const store::State& state, const CsiSnapshot& snapshot) {
  for (const auto& [key, volume] : state.table<CsiVolume>().rows()) {
    const bool is_its_copy = volume->snapshot_id == snapshot.id && volume->plugin_id == snapshot.plugin_id;
    if (is_its_copy && volume->intent == VolumeIntent::creating) {
      return make_error(ErrorKind::conflict, "{} is still being restored from the snapshot",
                        mention(*volume));
    }
  }
  return check_can_snapshot(state, snapshot.plugin_id);
}

}  // namespace

void Snapshots::take(const std::string& namespace_, CsiSnapshot request, Taken done) {
  const Result<Ref<CsiVolume>> found =
      find_csi_volume(context_.state(), namespace_, request.source_volume_id);
  if (const Status allowed = found ? check_source(context_.state(), **found, request) : found.error();
      !allowed) {
    return done(allowed.error());
  }
  const Ref<CsiVolume>& source = *found;
  if (request.name.empty()) request.name = "snapshot-" + context_.random.uuid();
  const auto same = std::ranges::find_if(takings_, [&](const auto& entry) {
    return entry.second.snapshot.name == request.name &&
           store::disk_key(*entry.second.source) == store::disk_key(*source);
  });
  const bool is_new = same == takings_.end();
  const uint64_t id = is_new ? ++last_id_ : same->first;
  Taking& taking = takings_[id];
  if (is_new) {
    taking.source = source;
    taking.began = context_.executor.now();
    taking.snapshot = {.external_source_volume_id = source->external_id,
                       .source_volume_id = source->id,
                       .plugin_id = source->plugin_id,
                       .name = request.name,
                       .parameters = request.parameters};
  }
  taking.snapshot.secrets = merged(source->secrets, request.secrets);
  if (taking.waiters.empty()) {
    const Duration patience = taking.snapshot.id.empty() ? request_patience : readiness_patience;
    taking.timeout = context_.executor.after(patience, [this, id] { answer_early(id); });
  }
  taking.waiters.push_back(std::move(done));
  if (is_new) ask(id);
}

void Snapshots::ask(uint64_t id) {
  Taking& taking = takings_.at(id);
  const CsiSnapshot& snapshot = taking.snapshot;
  const Errands::Terms terms{destination_of(context_.state(), *taking.source),
                             store::disk_key(*taking.source), context_.executor.now() + call_deadline};
  taking.errand = errands_.ask(
      terms,
      csi::CreateSnapshot{taking.source->external_id, snapshot.name, snapshot.secrets, snapshot.parameters},
      [this, id](const csi::Outcome<csi::Snapshot>& outcome) { record(id, outcome); });
}

void Snapshots::record(uint64_t id, const csi::Outcome<csi::Snapshot>& outcome) {
  Taking& taking = takings_.at(id);
  const bool was_cut = !taking.snapshot.id.empty();
  const Duration age = context_.executor.now() - taking.began;
  if (outcome) {
    if (outcome->id.empty()) return finish(id, failure("the plugin's answer has no snapshot ID"));
    describe(taking.snapshot, *outcome);
    if (outcome->ready) return finish(id, taking.snapshot);
    if (!was_cut)
      taking.timeout = context_.executor.after(readiness_patience, [this, id] { answer_early(id); });
  } else if (const Error why = csi::to_error(csi::CreateSnapshot::rpc, outcome.failure());
             is_passing(outcome.failure())) {
    taking.latest_error = why.message;
  } else {
    const Ref<CsiVolume> source = latest_of(context_.state(), *taking.source);
    return was_cut && condemns_snapshot(outcome.failure(), source) ? discard(id, why) : finish(id, why);
  }
  if (age > longest_taking)
    return finish(id, failure("it was not ready after {}", format_duration(longest_taking)));
  taking.pause =
      context_.executor.after(std::clamp(age / 4, shortest_pause, longest_pause), [this, id] { ask(id); });
}

void Snapshots::discard(uint64_t id, const Error& why) {
  Taking& taking = takings_.at(id);
  taking.timeout = {};
  const Errands::Terms terms{destination_of(context_.state(), *taking.source),
                             store::disk_key(*taking.source), errands_.request_deadline()};
  taking.errand = errands_.ask(
      terms, csi::DeleteSnapshot{taking.snapshot.id, taking.snapshot.secrets},
      [this, id, why, snapshot_id = taking.snapshot.id](const csi::Outcome<csi::Nothing>& deleted) {
        finish(id, why.within(fmt::format("snapshot {} failed, and {}", quote(snapshot_id),
                                          deleted ? "was deleted" : "could not be deleted")));
      });
}

void Snapshots::answer_early(uint64_t id) {
  Taking& taking = takings_.at(id);
  const Error uncut = make_error(
      ErrorKind::unavailable,
      "the snapshot {} is not yet taken: {}\nThe work goes on. The same command with that name waits for it.",
      quote(taking.snapshot.name),
      taking.latest_error.empty() ? "the plugin has not answered" : taking.latest_error);
  for (const Taken& done : std::exchange(taking.waiters, {})) {
    taking.snapshot.id.empty() ? done(uncut) : done(taking.snapshot);
  }
}

void Snapshots::finish(uint64_t id, const Result<CsiSnapshot>& outcome) {
  const auto ended = takings_.extract(id);
  const Taking& taking = ended.mapped();
  if (!outcome && taking.waiters.empty()) {
    log::warn("snapshot {} of {}: {}", quote(taking.snapshot.name), mention(*taking.source),
              outcome.error().message);
  }
  for (const Taken& done : taking.waiters) {
    done(outcome);
  }
}

void Snapshots::list(const std::string& namespace_, const std::string& plugin_id, const PageRequest& page,
                     const StringMap& secrets, std::function<void(Result<CsiSnapshotsMessage>)> done) {
  const std::vector<Ref<CsiVolume>> volumes = volumes_of(context_.state(), namespace_, plugin_id);
  const auto present = [volumes, plugin_id, done = std::move(done)](Result<Listing<csi::Snapshot>> listed) {
    if (!listed) return done(listed.error());
    std::map<ExternalId, VolumeId> ids;
    for (const Ref<CsiVolume>& volume : volumes) {
      if (!volume->external_id.empty()) ids.emplace(volume->external_id, volume->id);
    }
    CsiSnapshotsMessage message{.next_token = listed->next_token, .warnings = join(listed->warnings, "\n")};
    for (const csi::Snapshot& said : listed->items) {
      message.snapshots.push_back({.source_volume_id = ids[said.source], .plugin_id = plugin_id});
      describe(message.snapshots.back(), said);
    }
    done(std::move(message));
  };
  list_snapshots(context_, errands_, plugin_id, page, merged(agreed_secrets(volumes), secrets), present);
}

void Snapshots::remove(const std::string& namespace_, const CsiSnapshot& snapshot,
                       std::function<void(Status)> done) {
  const store::State& state = context_.state();
  if (const Status able = check_can_delete(state, snapshot); !able) return done(able);
  Errands::Terms terms{destination_of(state, snapshot.plugin_id, snapshot.id),
                       fmt::format("{1}{0}{2}", store::key_separator, snapshot.plugin_id, snapshot.id),
                       errands_.request_deadline()};
  if (!terms.destination.node_id.empty() && !state.find<Node>(terms.destination.node_id)) {
    return done(not_found("no node of plugin {} holds the snapshot {}", quote(snapshot.plugin_id),
                          quote(snapshot.id)));
  }
  // Asking whether it is ready would take it anew.
  const auto unready = std::ranges::find_if(takings_, [&](const auto& entry) {
    return entry.second.snapshot.id == snapshot.id && entry.second.snapshot.plugin_id == snapshot.plugin_id;
  });
  if (unready != takings_.end()) {
    terms.turn = store::disk_key(*unready->second.source);
    errands_.call_off(unready->second.errand);
    finish(unready->first, make_error(ErrorKind::conflict, "it was deleted before it was ready"));
  }
  const StringMap stored = agreed_secrets(volumes_of(state, namespace_, snapshot.plugin_id));
  errands_.ask(terms, csi::DeleteSnapshot{snapshot.id, merged(stored, snapshot.secrets)},
               [done = std::move(done)](const csi::Outcome<csi::Nothing>& deleted) {
                 done(deleted ? Status() : csi::to_error(csi::DeleteSnapshot::rpc, deleted.failure()));
               });
}

}  // namespace berth::server

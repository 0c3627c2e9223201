#include <algorithm>
#include <climits>
#include <iterator>
#include <memory>
#include <utility>

#include "api/csi_volume_views.hpp"
#include "api/resource_routes.hpp"
#include "model/csi_messages.hpp"
#include "model/validation/report.hpp"
#include "server/fencing.hpp"
#include "server/provisioning/disks.hpp"
#include "server/provisioning/provisioner.hpp"
#include "server/volume_history.hpp"

namespace berth::api {
namespace {

using server::Removal;
using server::Server;
using server::VolumeOrigin;

constexpr size_t most_per_request = 100;

Headers index_header(const Server& server) {
  return {{"X-Nomad-Index", std::to_string(server.context().store.index())}};
}

// The header has no escapes, so a piece without a key belongs to the value before it.
Result<StringMap> secrets_of(const Call& call) {
  StringMap secrets;
  const auto header = call.request().headers.find(csi_secrets_header);
  if (header == call.request().headers.end() || header->second.empty()) return secrets;
  std::string* value = nullptr;
  for (const std::string_view piece : split(header->second, ',')) {
    const size_t equals = piece.find('=');
    const std::string_view key = trim(piece.substr(0, equals));
    if (equals != std::string_view::npos && validation::is_plain_name(key, "-_.")) {
      value = &(secrets[std::string(key)] = piece.substr(equals + 1));
    } else if (value != nullptr) {
      value->append(",").append(piece);
    } else {
      return invalid("the header X-Nomad-CSI-Secrets takes key=value pairs, with commas between them");
    }
  }
  return secrets;
}

Result<std::string> required_parameter(const Call& call, std::string_view name) {
  if (call.text(name).empty()) return invalid("the parameter {} is missing", name);
  return call.text(name);
}

Result<server::PageRequest> page_of(const Call& call) {
  const Result<int64_t> size = call.integer("per_page");
  if (!size) return size.error();
  if (*size < 0 || *size > INT_MAX) return invalid("the parameter per_page must be from 0 to {}", INT_MAX);
  return server::PageRequest{static_cast<int>(*size), call.text("next_token")};
}

void read(Server& server, const Call& call) {
  std::vector<store::Topic> topics = csi_volume_topics();
  topics.push_back(store::topic<Allocation>());
  serve_read(server.context(), call, std::move(topics),
             [call](const store::State& state) { return answer_csi_volume(state, call); });
}

void read_history(Server& server, const Call& call) {
  const auto answer = [call](const store::State& state) {
    const uint64_t index = std::max(index_of_table<VolumeEvent>(state), index_of_table<CsiVolume>(state));
    const Result<Ref<CsiVolume>> volume = server::find_csi_volume(state, namespace_of(call), {call.id()});
    if (!volume) return refuse(index, volume.error());
    return answer_with(index, server::history_of(state, (*volume)->namespace_, (*volume)->id));
  };
  serve_read(server.context(), call, {store::topic<VolumeEvent>(), store::topic<CsiVolume>()}, answer);
}

// The volumes of one request are taken in turn, and the first that fails ends it.
struct Submission {
  VolumeOrigin origin;
  std::vector<CsiVolume> specs;
  std::vector<Ref<CsiVolume>> accepted;
  std::vector<std::string> warnings;
};

void submit_next(Server& server, const Call& call, const std::shared_ptr<Submission>& all) {
  if (all->accepted.size() == all->specs.size()) {
    return call.reply_json(
        csi_volumes_reply(server.context().state(), all->accepted, join(all->warnings, "\n")),
        index_header(server));
  }
  const CsiVolume& spec = all->specs[all->accepted.size()];
  server.provisioner().submit(spec, all->origin, [&server, call, all, id = spec.id](const auto& outcome) {
    if (!outcome)
      return call.fail(all->specs.size() == 1 ? outcome.error() : outcome.error().within(quote(id.text)));
    all->accepted.push_back(outcome->volume);
    all->warnings.insert(all->warnings.end(), outcome->warnings.begin(), outcome->warnings.end());
    submit_next(server, call, all);
  });
}

void submit(Server& server, const Call& call, VolumeOrigin origin) {
  Result<CsiVolumesMessage> request = call.body<CsiVolumesMessage>();
  if (!request) return call.fail(request.error());
  List<CsiVolume>& specs = request->volumes;
  if (specs.empty() || specs.size() > most_per_request) {
    return call.fail(
        invalid(R"(the body must hold 1 to {} volumes under the key "Volumes")", most_per_request));
  }
  if (specs.front().id.empty()) specs.front().id.text = call.id();
  if (specs.size() == 1 && specs.front().id.text != call.id()) {
    return call.fail(
        invalid("the path names volume {}, but the body {}", quote(call.id()), quote(specs.front().id.text)));
  }
  for (CsiVolume& spec : specs) {
    if (spec.namespace_.empty()) spec.namespace_ = namespace_of(call);
  }
  call.note_object(specs.front().id.text, specs.front().namespace_);
  submit_next(server, call, std::make_shared<Submission>(Submission{origin, std::move(specs)}));
}

void create(Server& server, const Call& call) {
  submit(server, call, VolumeOrigin::created);
}

void register_volume(Server& server, const Call& call) {
  submit(server, call, VolumeOrigin::registered);
}

std::function<void(Status)> acknowledging(Server& server, const Call& call) {
  return [&server, call](const Status& outcome) {
    outcome ? call.reply_json("{}", index_header(server)) : call.fail(outcome.error());
  };
}

void deregister(Server& server, const Call& call) {
  const Result<bool> force = call.flag("force");
  if (!force) return call.fail(force.error());
  server.provisioner().remove(namespace_of(call), {call.id()},
                              *force ? Removal::forget_by_force : Removal::forget, {},
                              acknowledging(server, call));
}

void destroy(Server& server, const Call& call) {
  Result<StringMap> secrets = secrets_of(call);
  if (!secrets) return call.fail(secrets.error());
  server.provisioner().remove(namespace_of(call), {call.id()}, Removal::destroy, *std::move(secrets),
                              acknowledging(server, call));
}

void detach(Server& server, const Call& call) {
  serve_write(server.context(), call, [&call](server::Edit& edit) -> Result<std::string> {
    const Result<bool> force = call.flag("force");
    const Result<std::string> node = required_parameter(call, "node");
    if (!force || !node) return force ? node.error() : force.error();
    const Result<Ref<CsiVolume>> volume =
        server::find_csi_volume(edit.state(), namespace_of(call), {call.id()});
    if (!volume) return volume.error();
    const Result<std::string> sentence = server::detach_volume(edit, **volume, *node, *force);
    if (!sentence) return sentence.error();
    return to_json(DetachReply{*sentence});
  });
}

ExternalVolume external_form(const csi::Volume& disk) {
  return {.external_id = disk.id,
          .capacity_bytes = disk.capacity_bytes,
          .volume_context = disk.context,
          .clone_id = disk.clone_id,
          .snapshot_id = disk.snapshot_id,
          .published_external_node_ids = disk.published_node_ids,
          .is_abnormal = !disk.ailment.empty(),
          .status = disk.ailment};
}

void list_external(Server& server, const Call& call) {
  const Result<std::string> plugin_id = required_parameter(call, "plugin_id");
  const Result<server::PageRequest> page = page_of(call);
  if (!plugin_id || !page) return call.fail(page ? plugin_id.error() : page.error());
  server.provisioner().list_external(*plugin_id, *page, [&server, call](const auto& listed) {
    if (!listed) return call.fail(listed.error());
    ExternalVolumesMessage message{.next_token = listed->next_token,
                                   .warnings = join(listed->warnings, "\n")};
    std::ranges::transform(listed->items, std::back_inserter(message.volumes), external_form);
    call.reply_json(to_json(message), index_header(server));
  });
}

void list_snapshots(Server& server, const Call& call) {
  const Result<std::string> plugin_id = required_parameter(call, "plugin_id");
  const Result<server::PageRequest> page = page_of(call);
  if (!plugin_id || !page) return call.fail(page ? plugin_id.error() : page.error());
  const Result<StringMap> secrets = secrets_of(call);
  if (!secrets) return call.fail(secrets.error());
  server.provisioner().snapshots().list(namespace_of(call), *plugin_id, *page, *secrets,
                                        [&server, call](const Result<CsiSnapshotsMessage>& listed) {
                                          listed ? call.reply_json(to_json(*listed), index_header(server))
                                                 : call.fail(listed.error());
                                        });
}

// Each request is replaced by its snapshot in turn.
void take_from(size_t position, Server& server, const Call& call,
               const std::shared_ptr<CsiSnapshotsMessage>& all) {
  if (position == all->snapshots.size()) return call.reply_json(to_json(*all), index_header(server));
  server.provisioner().snapshots().take(namespace_of(call), all->snapshots[position],
                                        [position, &server, call, all](const Result<CsiSnapshot>& taken) {
                                          if (!taken) return call.fail(taken.error());
                                          all->snapshots[position] = *taken;
                                          take_from(position + 1, server, call, all);
                                        });
}

void take_snapshots(Server& server, const Call& call) {
  Result<CsiSnapshotsMessage> request = call.body<CsiSnapshotsMessage>();
  const Result<StringMap> secrets = secrets_of(call);
  if (!request || !secrets) return call.fail(request ? secrets.error() : request.error());
  if (request->snapshots.empty() || request->snapshots.size() > most_per_request) {
    return call.fail(
        invalid(R"(the body must hold 1 to {} snapshots under the key "Snapshots")", most_per_request));
  }
  for (CsiSnapshot& snapshot : request->snapshots) {
    // Nomad's client sends them both ways, and only the body keeps their commas.
    if (snapshot.secrets.empty()) snapshot.secrets = *secrets;
  }
  take_from(0, server, call,
            std::make_shared<CsiSnapshotsMessage>(CsiSnapshotsMessage{std::move(request->snapshots)}));
}

void delete_snapshot(Server& server, const Call& call) {
  const Result<std::string> plugin_id = required_parameter(call, "plugin_id");
  const Result<std::string> id = required_parameter(call, "snapshot_id");
  if (!plugin_id || !id) return call.fail(id ? plugin_id.error() : id.error());
  const Result<StringMap> secrets = secrets_of(call);
  if (!secrets) return call.fail(secrets.error());
  server.provisioner().snapshots().remove(namespace_of(call),
                                          {.id = *id, .plugin_id = *plugin_id, .secrets = *secrets},
                                          acknowledging(server, call));
}

}  // namespace

Routes csi_volume_routes(Server& server) {
  const auto on = [&server](void (*handler)(Server&, const Call&)) {
    return [&server, handler](const Call& call) { handler(server, call); };
  };
  return {
      {Verb::get, "/v1/volume/csi/{id}", "csi-read-volume", on(read)},
      {Verb::get, "/v1/volume/csi/{id}/history", "csi-read-volume", on(read_history)},
      {Verb::put, "/v1/volume/csi/{id}", "csi-write-volume plugin:read", on(register_volume)},
      {Verb::remove, "/v1/volume/csi/{id}", "csi-write-volume", on(deregister)},
      {Verb::put, "/v1/volume/csi/{id}/create", "csi-write-volume plugin:read", on(create)},
      {Verb::remove, "/v1/volume/csi/{id}/delete", "csi-write-volume", on(destroy)},
      {Verb::remove, "/v1/volume/csi/{id}/detach", "csi-write-volume", on(detach)},
      for_leader({Verb::get, "/v1/volumes/external", "csi-list-volume plugin:read", on(list_external)}),
      for_leader({Verb::get, "/v1/volumes/snapshot", "csi-list-volume plugin:read", on(list_snapshots)}),
      {Verb::put, "/v1/volumes/snapshot", "csi-write-volume plugin:read", on(take_snapshots)},
      {Verb::remove, "/v1/volumes/snapshot", "csi-write-volume plugin:read", on(delete_snapshot)},
  };
}

}  // namespace berth::api

#include "api/allocation_views.hpp"
#include "api/csi_volume_views.hpp"
#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "model/volume_rules.hpp"
#include "server/volume_operations.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

// A parameter that is left out matches anything.
bool matches(const Call& call, std::string_view parameter, const std::string& value) {
  return call.text(parameter).empty() || call.text(parameter) == value;
}

void write_host_row(JsonWriter& out, const Ref<HostVolume>& volume) {
  out.begin_object();
  write_json_member(out, "Namespace", volume->namespace_);
  write_json_member(out, "ID", volume->id);
  write_json_member(out, "Name", volume->name);
  write_json_member(out, "PluginID", volume->plugin_id);
  write_json_member(out, "NodePool", volume->node_pool);
  write_json_member(out, "NodeID", volume->node_id);
  write_json_member(out, "CapacityBytes", volume->capacity_bytes);
  write_json_member(out, "State", volume->state);
  write_json_member(out, "CreateIndex", volume->create_index);
  write_json_member(out, "CreateTime", volume->create_time.time_since_epoch().count());
  write_json_member(out, "ModifyIndex", volume->modify_index);
  write_json_member(out, "ModifyTime", volume->modify_time.time_since_epoch().count());
  out.end_object();
}

void list_host_volumes(const Context& context, const Call& call) {
  const std::string type = call.text("type");
  if (type != "host" && type != "csi") return call.fail(invalid("the parameter type must be host or csi"));
  if (type == "csi") {
    return serve_read(context, call, csi_volume_topics(),
                      [&context, call](const State&) { return answer_csi_volumes(context, call); });
  }
  serve_read(context, call, {topic<HostVolume>()}, [&context, call](const State& state) {
    std::vector<Ref<HostVolume>> volumes = select_by_prefix<HostVolume>(state, call, "host-volume-read");
    std::erase_if(volumes, [&](const Ref<HostVolume>& volume) {
      return !matches(call, "node_id", volume->node_id) || !matches(call, "node_pool", volume->node_pool);
    });
    return answer_list(context.executor, index_of_table<HostVolume>(state), std::move(volumes),
                       {by_creation<HostVolume>, write_host_row, write_json<Ref<HostVolume>>});
  });
}

void read_host_volume(const Context& context, const Call& call) {
  serve_read(context, call, {topic<HostVolume>(call.id())}, [call](const State& state) {
    const auto volume = server::find_host_volume(state, call.id(), namespace_of(call));
    if (!volume) return refuse(index_of_table<HostVolume>(state), volume.error());
    std::vector<Ref<Allocation>> users = server::users_of(state, **volume);
    std::erase_if(users, [&](const Ref<Allocation>& user) {
      return user->namespace_ != (*volume)->namespace_ && !call.may("read-job", user->namespace_);
    });
    const auto write = [volume = *volume, users = std::move(users)](JsonWriter& out) {
      out.begin_object();
      write_json_fields(out, *volume);
      out.key("Allocations");
      out.begin_array();
      for (const Ref<Allocation>& alloc : users) {
        write_allocation_stub(out, alloc);
      }
      out.end_array();
      out.end_object();
    };
    return answer_json((*volume)->modify_index, write);
  });
}

Headers index_header(const Context& context) {
  return {{"X-Nomad-Index", std::to_string(index_of_table<HostVolume>(context.state()))}};
}

void apply(server::Server& server, server::VolumeOrigin origin, const Call& call) {
  Result<HostVolumeMessage> request = call.body<HostVolumeMessage>();
  if (!request) return call.fail(request.error());
  if (!request->volume) return call.fail(invalid("the request has no Volume"));
  if (request->volume->namespace_.empty()) request->volume->namespace_ = namespace_of(call);
  call.note_object(request->volume->name, request->volume->namespace_);
  server.volumes().apply(*request->volume, origin, [&server, call](const Result<Ref<HostVolume>>& volume) {
    if (!volume) return call.fail(volume.error());
    call.reply_json(to_json(HostVolumeMessage{.volume = **volume}), index_header(server.context()));
  });
}

void remove(server::Server& server, const Call& call) {
  const Result<bool> force = call.flag("force");
  if (!force) return call.fail(force.error());
  server.volumes().remove(call.id(), namespace_of(call), *force, [&server, call](const auto& outcome) {
    outcome ? call.reply_json("{}", index_header(server.context())) : call.fail(outcome.error());
  });
}

void list_claims(const Context& context, const Call& call) {
  serve_read(context, call, {topic<HostVolumeClaim>()}, [&context, call](const State& state) {
    std::vector<Ref<HostVolumeClaim>> claims =
        select_by_prefix<HostVolumeClaim>(state, call, "host-volume-read");
    std::erase_if(claims, [&](const Ref<HostVolumeClaim>& claim) {
      return !claim->id.starts_with(call.text("claim_id")) || !matches(call, "job_id", claim->job_id) ||
             !matches(call, "task_group", claim->task_group_name) ||
             !matches(call, "volume_name", claim->volume_name);
    });
    return answer_list(context.executor, index_of_table<HostVolumeClaim>(state), std::move(claims),
                       whole_objects<HostVolumeClaim>());
  });
}

void remove_claim(const Context& context, const Call& call) {
  serve_write(context, call, [&call](server::Edit& edit) -> Result<std::string> {
    const auto claim = find_by_id<HostVolumeClaim>(edit.state(), call.id(), "volume claim");
    if (!claim) return claim.error();
    server::release_claim(edit, *claim);
    return "{}";
  });
}

}  // namespace

Routes volume_routes(server::Server& server) {
  const Context& context = server.context();
  const auto applying = [&server](server::VolumeOrigin origin) {
    return [&server, origin](const Call& call) { apply(server, origin, call); };
  };
  return {
      {Verb::get, "/v1/volumes", "host-volume-read|csi-list-volume", with(context, list_host_volumes)},
      {Verb::get, "/v1/volume/host/{id}", "host-volume-read", with(context, read_host_volume)},
      {Verb::put, "/v1/volume/host/create", "host-volume-create", applying(server::VolumeOrigin::created)},
      {Verb::put, "/v1/volume/host/register", "host-volume-register",
       applying(server::VolumeOrigin::registered)},
      {Verb::remove, "/v1/volume/host/{id}", "host-volume-delete",
       [&server](const Call& call) { remove(server, call); }},
      {Verb::get, "/v1/volumes/claims", "host-volume-read", with(context, list_claims)},
      {Verb::remove, "/v1/volumes/claim/{id}", "host-volume-write", with(context, remove_claim)},
  };
}

}  // namespace berth::api

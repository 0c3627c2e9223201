#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <boost/mp11/algorithm.hpp>

#include "base/text.hpp"
#include "csi_grpc/messages.hpp"
#include "csi_grpc/parts.hpp"

// For each call, to_wire() makes its message and from_wire() reads it.
namespace berth::csi_grpc {
namespace {

// A range must have a bound, so an open one is left out.
template <class Message>
void put_range(Message& out, const csi::CapacityRange& range) {
  if (range == csi::CapacityRange{}) return;
  out.mutable_range()->set_required_bytes(range.required_bytes);
  out.mutable_range()->set_limit_bytes(range.limit_bytes);
}

csi::CapacityRange range_of(const wire::Range& in) {
  return {in.required_bytes(), in.limit_bytes()};
}

template <class Request>
  requires std::is_empty_v<Request>
wire::Empty to_wire(const Request&) {
  return {};
}

template <class Request>
void from_wire(const wire::Empty&, Request&) {}

// --- Controller

wire::CreateVolume to_wire(const csi::CreateVolume& call) {
  wire::CreateVolume out;
  out.set_name(call.name.text);
  put_range(out, call.range);
  put(out.mutable_capabilities(), call.capabilities);
  put(out.mutable_parameters(), call.parameters);
  put(out.mutable_secrets(), call.secrets);
  put_source(out, call.snapshot_id, call.clone_id);
  if (call.topology && *call.topology != CsiTopologyRequest{}) {
    put(out.mutable_topology()->mutable_required(), call.topology->required);
    put(out.mutable_topology()->mutable_preferred(), call.topology->preferred);
  }
  return out;
}

void from_wire(const wire::CreateVolume& in, csi::CreateVolume& call) {
  call = {.name = {get(in.name())},
          .range = range_of(in.range()),
          .capabilities = get(in.capabilities()),
          .parameters = get(in.parameters()),
          .secrets = get(in.secrets()),
          .snapshot_id = get(in.source().snapshot().id()),
          .clone_id = {get(in.source().volume().id())}};
  if (in.has_topology()) call.topology = {get(in.topology().required()), get(in.topology().preferred())};
}

wire::Delete to_wire(const csi::DeleteVolume& call) {
  wire::Delete out;
  out.set_id(call.volume.text);
  put(out.mutable_secrets(), call.secrets);
  return out;
}

void from_wire(const wire::Delete& in, csi::DeleteVolume& call) {
  call = {.volume = {get(in.id())}, .secrets = get(in.secrets())};
}

wire::ControllerPublishVolume to_wire(const csi::ControllerPublishVolume& call) {
  wire::ControllerPublishVolume out;
  out.set_volume(call.volume.text);
  out.set_node_id(call.node_id);
  put(out.mutable_capability(), call.capability);
  out.set_read_only(call.read_only);
  put(out.mutable_secrets(), call.secrets);
  put(out.mutable_context(), call.context);
  return out;
}

void from_wire(const wire::ControllerPublishVolume& in, csi::ControllerPublishVolume& call) {
  call = {.volume = {get(in.volume())},
          .node_id = get(in.node_id()),
          .capability = get(in.capability()),
          .read_only = in.read_only(),
          .secrets = get(in.secrets()),
          .context = get(in.context())};
}

wire::ControllerUnpublishVolume to_wire(const csi::ControllerUnpublishVolume& call) {
  wire::ControllerUnpublishVolume out;
  out.set_volume(call.volume.text);
  out.set_node_id(call.node_id);
  put(out.mutable_secrets(), call.secrets);
  return out;
}

void from_wire(const wire::ControllerUnpublishVolume& in, csi::ControllerUnpublishVolume& call) {
  call = {.volume = {get(in.volume())}, .node_id = get(in.node_id()), .secrets = get(in.secrets())};
}

wire::ValidateVolumeCapabilities to_wire(const csi::ValidateVolumeCapabilities& call) {
  wire::ValidateVolumeCapabilities out;
  out.set_volume(call.volume.text);
  put(out.mutable_context(), call.context);
  put(out.mutable_capabilities(), call.capabilities);
  put(out.mutable_parameters(), call.parameters);
  put(out.mutable_secrets(), call.secrets);
  return out;
}

void from_wire(const wire::ValidateVolumeCapabilities& in, csi::ValidateVolumeCapabilities& call) {
  call = {.volume = {get(in.volume())},
          .context = get(in.context()),
          .capabilities = get(in.capabilities()),
          .parameters = get(in.parameters()),
          .secrets = get(in.secrets())};
}

wire::Listing to_wire(const csi::ListVolumes& call) {
  wire::Listing out;
  out.set_max_entries(call.max_entries);
  out.set_starting_token(call.starting_token);
  return out;
}

void from_wire(const wire::Listing& in, csi::ListVolumes& call) {
  call = {.max_entries = in.max_entries(), .starting_token = get(in.starting_token())};
}

wire::Id to_wire(const csi::ControllerGetVolume& call) {
  wire::Id out;
  out.set_id(call.volume.text);
  return out;
}

void from_wire(const wire::Id& in, csi::ControllerGetVolume& call) {
  call = {.volume = {get(in.id())}};
}

wire::ControllerExpandVolume to_wire(const csi::ControllerExpandVolume& call) {
  wire::ControllerExpandVolume out;
  out.set_volume(call.volume.text);
  put_range(out, call.range);
  put(out.mutable_secrets(), call.secrets);
  if (call.capability) put(out.mutable_capability(), *call.capability);
  return out;
}

void from_wire(const wire::ControllerExpandVolume& in, csi::ControllerExpandVolume& call) {
  call = {.volume = {get(in.volume())}, .range = range_of(in.range()), .secrets = get(in.secrets())};
  if (in.has_capability()) call.capability = get(in.capability());
}

wire::CreateSnapshot to_wire(const csi::CreateSnapshot& call) {
  wire::CreateSnapshot out;
  out.set_volume(call.volume.text);
  out.set_name(call.name);
  put(out.mutable_secrets(), call.secrets);
  put(out.mutable_parameters(), call.parameters);
  return out;
}

void from_wire(const wire::CreateSnapshot& in, csi::CreateSnapshot& call) {
  call = {.volume = {get(in.volume())},
          .name = get(in.name()),
          .secrets = get(in.secrets()),
          .parameters = get(in.parameters())};
}

wire::Delete to_wire(const csi::DeleteSnapshot& call) {
  wire::Delete out;
  out.set_id(call.snapshot_id);
  put(out.mutable_secrets(), call.secrets);
  return out;
}

void from_wire(const wire::Delete& in, csi::DeleteSnapshot& call) {
  call = {.snapshot_id = get(in.id()), .secrets = get(in.secrets())};
}

wire::Listing to_wire(const csi::ListSnapshots& call) {
  wire::Listing out;
  out.set_max_entries(call.max_entries);
  out.set_starting_token(call.starting_token);
  out.set_source(call.source.text);
  out.set_snapshot_id(call.snapshot_id);
  put(out.mutable_secrets(), call.secrets);
  return out;
}

void from_wire(const wire::Listing& in, csi::ListSnapshots& call) {
  call = {.max_entries = in.max_entries(),
          .starting_token = get(in.starting_token()),
          .source = {get(in.source())},
          .snapshot_id = get(in.snapshot_id()),
          .secrets = get(in.secrets())};
}

// --- Node

wire::NodeStageVolume to_wire(const csi::NodeStageVolume& call) {
  wire::NodeStageVolume out;
  out.set_volume(call.volume.text);
  put(out.mutable_publish_context(), call.publish_context);
  out.set_staging_path(call.staging_path);
  put(out.mutable_capability(), call.capability);
  put(out.mutable_secrets(), call.secrets);
  put(out.mutable_context(), call.context);
  return out;
}

void from_wire(const wire::NodeStageVolume& in, csi::NodeStageVolume& call) {
  call = {.volume = {get(in.volume())},
          .publish_context = get(in.publish_context()),
          .staging_path = get(in.staging_path()),
          .capability = get(in.capability()),
          .secrets = get(in.secrets()),
          .context = get(in.context())};
}

wire::VolumeAtPath volume_at(const ExternalId& volume, const std::string& path) {
  wire::VolumeAtPath out;
  out.set_volume(volume.text);
  out.set_path(path);
  return out;
}

wire::VolumeAtPath to_wire(const csi::NodeUnstageVolume& call) {
  return volume_at(call.volume, call.staging_path);
}

void from_wire(const wire::VolumeAtPath& in, csi::NodeUnstageVolume& call) {
  call = {.volume = {get(in.volume())}, .staging_path = get(in.path())};
}

wire::NodePublishVolume to_wire(const csi::NodePublishVolume& call) {
  wire::NodePublishVolume out;
  out.set_volume(call.volume.text);
  put(out.mutable_publish_context(), call.publish_context);
  out.set_staging_path(call.staging_path);
  out.set_target_path(call.target_path);
  put(out.mutable_capability(), call.capability);
  out.set_read_only(call.read_only);
  put(out.mutable_secrets(), call.secrets);
  put(out.mutable_context(), call.context);
  return out;
}

void from_wire(const wire::NodePublishVolume& in, csi::NodePublishVolume& call) {
  call = {.volume = {get(in.volume())},
          .publish_context = get(in.publish_context()),
          .staging_path = get(in.staging_path()),
          .target_path = get(in.target_path()),
          .capability = get(in.capability()),
          .read_only = in.read_only(),
          .secrets = get(in.secrets()),
          .context = get(in.context())};
}

wire::VolumeAtPath to_wire(const csi::NodeUnpublishVolume& call) {
  return volume_at(call.volume, call.target_path);
}

void from_wire(const wire::VolumeAtPath& in, csi::NodeUnpublishVolume& call) {
  call = {.volume = {get(in.volume())}, .target_path = get(in.path())};
}

wire::VolumeAtPath to_wire(const csi::NodeGetVolumeStats& call) {
  wire::VolumeAtPath out = volume_at(call.volume, call.volume_path);
  out.set_staging_path(call.staging_path);
  return out;
}

void from_wire(const wire::VolumeAtPath& in, csi::NodeGetVolumeStats& call) {
  call = {
      .volume = {get(in.volume())}, .volume_path = get(in.path()), .staging_path = get(in.staging_path())};
}

wire::NodeExpandVolume to_wire(const csi::NodeExpandVolume& call) {
  wire::NodeExpandVolume out;
  out.set_volume(call.volume.text);
  out.set_volume_path(call.volume_path);
  put_range(out, call.range);
  out.set_staging_path(call.staging_path);
  if (call.capability) put(out.mutable_capability(), *call.capability);
  put(out.mutable_secrets(), call.secrets);
  return out;
}

void from_wire(const wire::NodeExpandVolume& in, csi::NodeExpandVolume& call) {
  call = {.volume = {get(in.volume())},
          .volume_path = get(in.volume_path()),
          .range = range_of(in.range()),
          .staging_path = get(in.staging_path()),
          .secrets = get(in.secrets())};
  if (in.has_capability()) call.capability = get(in.capability());
}

std::string method_named(std::string_view rpc) {
  std::string_view service = "Controller";
  if (rpc.starts_with("Node")) service = "Node";
  if (rpc.starts_with("GetPlugin") || rpc == csi::Probe::rpc) service = "Identity";
  return fmt::format("/csi.v1.{}/{}", service, rpc);
}

}  // namespace

std::string method_of(const csi::Call& call) {
  return method_named(csi::rpc_of(call));
}

std::string encode_request(const csi::Call& call) {
  return std::visit([](const auto& request) { return to_wire(request).SerializeAsString(); }, call);
}

csi::Outcome<csi::Call> decode_request(std::string_view method, std::string_view bytes) {
  csi::Outcome<csi::Call> outcome = csi::Failure{csi::Code::unimplemented, "unknown method " + quote(method)};
  boost::mp11::mp_for_each<csi::Call>([&]<class Request>(Request request) {
    if (method != method_named(Request::rpc)) return;
    decltype(to_wire(request)) message;
    if (parse(bytes, message)) {
      from_wire(message, request);
      outcome = csi::Call(std::move(request));
    } else {
      outcome = csi::Failure{csi::Code::invalid_argument, "the request cannot be decoded"};
    }
  });
  return outcome;
}

}  // namespace berth::csi_grpc

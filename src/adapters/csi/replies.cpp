#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "csi_grpc/messages.hpp"
#include "csi_grpc/parts.hpp"

// For each reply, to_wire() makes its message and from_wire() reads it.
namespace berth::csi_grpc {
namespace {

wire::Empty to_wire(const csi::Nothing&) {
  return {};
}

void from_wire(const wire::Empty&, csi::Nothing&) {}

// --- What a plugin is and can do

// Flags in the order of the specification's numbers, which start at 1.
constexpr std::array plugin_features = {&csi::PluginCapabilities::controller_service,
                                        &csi::PluginCapabilities::accessibility_constraints};
constexpr std::array controller_features = {&CsiControllerInfo::supports_create_delete,
                                            &CsiControllerInfo::supports_attach_detach,
                                            &CsiControllerInfo::supports_list_volumes,
                                            &CsiControllerInfo::supports_get_capacity,
                                            &CsiControllerInfo::supports_create_delete_snapshot,
                                            &CsiControllerInfo::supports_list_snapshots,
                                            &CsiControllerInfo::supports_clone,
                                            &CsiControllerInfo::supports_read_only_attach,
                                            &CsiControllerInfo::supports_expand,
                                            &CsiControllerInfo::supports_list_volumes_attached_nodes,
                                            &CsiControllerInfo::supports_condition,
                                            &CsiControllerInfo::supports_get,
                                            &CsiControllerInfo::supports_single_node_multi_writer};
constexpr std::array node_features = {&CsiNodeInfo::requires_node_stage_volume,
                                      &CsiNodeInfo::supports_stats,
                                      &CsiNodeInfo::supports_expand,
                                      &CsiNodeInfo::supports_condition,
                                      &CsiNodeInfo::supports_single_node_multi_writer,
                                      &CsiNodeInfo::supports_mount_group};
constexpr int online_expansion = 1;
constexpr int offline_expansion = 2;

template <class Info, size_t count>
wire::Features features_of(const Info& info, const std::array<bool Info::*, count>& flags) {
  wire::Features out;
  for (size_t i = 0; i < count; ++i) {
    if (info.*flags[i]) out.add_features()->mutable_kind()->set_value(static_cast<int>(i + 1));
  }
  return out;
}

template <class Info, size_t count>
void set_features(const wire::Features& in, Info& info, const std::array<bool Info::*, count>& flags) {
  for (const auto& feature : in.features()) {
    const auto number = static_cast<size_t>(feature.kind().value());
    if (number >= 1 && number <= count) info.*flags[number - 1] = true;
  }
}

wire::PluginInfo to_wire(const csi::PluginInfo& reply) {
  wire::PluginInfo out;
  out.set_name(reply.name);
  out.set_version(reply.version);
  return out;
}

void from_wire(const wire::PluginInfo& in, csi::PluginInfo& reply) {
  reply = {.name = get(in.name()), .version = get(in.version())};
}

wire::Features to_wire(const csi::PluginCapabilities& reply) {
  wire::Features out = features_of(reply, plugin_features);
  if (reply.expansion != CsiExpansion::unknown) {
    const int number = reply.expansion == CsiExpansion::online ? online_expansion : offline_expansion;
    out.add_features()->mutable_expansion()->set_value(number);
  }
  return out;
}

void from_wire(const wire::Features& in, csi::PluginCapabilities& reply) {
  set_features(in, reply, plugin_features);
  const auto expands = [&](int number) {
    return std::ranges::any_of(in.features(),
                               [&](const auto& one) { return one.expansion().value() == number; });
  };
  if (expands(offline_expansion)) reply.expansion = CsiExpansion::offline;
  if (expands(online_expansion)) reply.expansion = CsiExpansion::online;  // Some name both.
}

wire::Readiness to_wire(const csi::Readiness& reply) {
  wire::Readiness out;
  out.mutable_ready()->set_value(reply.ready);
  return out;
}

void from_wire(const wire::Readiness& in, csi::Readiness& reply) {
  reply.ready = !in.has_ready() || in.ready().value();
}

wire::Features to_wire(const CsiControllerInfo& reply) {
  return features_of(reply, controller_features);
}

void from_wire(const wire::Features& in, CsiControllerInfo& reply) {
  set_features(in, reply, controller_features);
}

wire::NodeInfo to_wire(const CsiNodeInfo& reply) {
  wire::NodeInfo out;
  out.set_id(reply.id);
  out.set_max_volumes(reply.max_volumes);
  if (reply.accessible_topology) {
    put(out.mutable_topology()->mutable_segments(), reply.accessible_topology->segments);
  }
  return out;
}

void from_wire(const wire::NodeInfo& in, CsiNodeInfo& reply) {
  reply = {.id = get(in.id()), .max_volumes = std::max<int64_t>(in.max_volumes(), 0)};
  if (in.topology().segments_size() > 0) reply.accessible_topology = {get(in.topology().segments())};
}

void from_wire(const wire::Features& in, CsiNodeInfo& reply) {
  set_features(in, reply, node_features);
}

// --- Volumes

void put_ailment(wire::Condition* out, const std::string& ailment) {
  out->set_abnormal(!ailment.empty());
  out->set_message(ailment.empty() ? "the volume is sound" : ailment);
}

std::string ailment_of(const wire::Condition& in) {
  if (!in.abnormal()) return "";
  return in.message().empty() ? "the plugin reports an abnormal condition" : shortened(get(in.message()));
}

wire::VolumeEntry to_wire(const csi::Volume& reply) {
  wire::VolumeEntry out;
  wire::Volume& volume = *out.mutable_volume();
  volume.set_capacity_bytes(reply.capacity_bytes);
  volume.set_id(reply.id.text);
  put(volume.mutable_context(), reply.context);
  put_source(volume, reply.snapshot_id, reply.clone_id);
  put(volume.mutable_topologies(), reply.topologies);
  put(out.mutable_status()->mutable_published_node_ids(), reply.published_node_ids);
  put_ailment(out.mutable_status()->mutable_condition(), reply.ailment);
  return out;
}

void from_wire(const wire::VolumeEntry& in, csi::Volume& reply) {
  const wire::Volume& volume = in.volume();
  reply = {.id = {get(volume.id())},
           .capacity_bytes = volume.capacity_bytes(),
           .context = get(volume.context()),
           .snapshot_id = get(volume.source().snapshot().id()),
           .clone_id = {get(volume.source().volume().id())},
           .topologies = get(volume.topologies()),
           .published_node_ids = get(in.status().published_node_ids()),
           .ailment = ailment_of(in.status().condition())};
}

wire::VolumePage to_wire(const csi::VolumePage& reply) {
  wire::VolumePage out;
  for (const csi::Volume& volume : reply.volumes)
    *out.add_entries() = to_wire(volume);
  out.set_next_token(reply.next_token);
  return out;
}

void from_wire(const wire::VolumePage& in, csi::VolumePage& reply) {
  for (const wire::VolumeEntry& entry : in.entries())
    from_wire(entry, reply.volumes.emplace_back());
  reply.next_token = get(in.next_token());
}

wire::Published to_wire(const csi::Published& reply) {
  wire::Published out;
  put(out.mutable_publish_context(), reply.publish_context);
  return out;
}

void from_wire(const wire::Published& in, csi::Published& reply) {
  reply.publish_context = get(in.publish_context());
}

wire::Validation to_wire(const csi::Validation& reply) {
  wire::Validation out;
  if (reply.confirmed) put(out.mutable_confirmed()->mutable_capabilities(), reply.capabilities);
  out.set_message(reply.message);
  return out;
}

void from_wire(const wire::Validation& in, csi::Validation& reply) {
  reply = {.confirmed = in.has_confirmed(),
           .capabilities = get(in.confirmed().capabilities()),
           .message = get(in.message())};
}

wire::Expanded to_wire(const csi::Expanded& reply) {
  wire::Expanded out;
  out.set_capacity_bytes(reply.capacity_bytes);
  out.set_node_expansion_required(reply.node_expansion_required);
  return out;
}

void from_wire(const wire::Expanded& in, csi::Expanded& reply) {
  reply = {in.capacity_bytes(), in.node_expansion_required()};
}

using Usage = wire::VolumeStats::Usage;

void put_usage(wire::VolumeStats& out, Usage::Unit unit, int64_t total, int64_t used) {
  if (total == 0) return;
  Usage* usage = out.add_usages();
  usage->set_unit(unit);
  usage->set_total(total);
  usage->set_used(used);
  usage->set_available(total - used);
}

wire::VolumeStats to_wire(const csi::VolumeStats& reply) {
  wire::VolumeStats out;
  if (reply.usage) {
    put_usage(out, Usage::BYTES, reply.usage->total_bytes, reply.usage->used_bytes);
    put_usage(out, Usage::INODES, reply.usage->total_inodes, reply.usage->used_inodes);
  }
  put_ailment(out.mutable_condition(), reply.ailment);
  return out;
}

void from_wire(const wire::VolumeStats& in, csi::VolumeStats& reply) {
  VolumeUsage usage;
  for (const Usage& one : in.usages()) {
    const int64_t total = std::max<int64_t>(one.total(), 0);
    // Either of `used` and `available` may be left out.
    const bool gives_used = one.used() > 0 || one.available() <= 0;
    const int64_t used = std::max<int64_t>(gives_used ? one.used() : total - one.available(), 0);
    if (one.unit() == Usage::BYTES) {
      usage.total_bytes = total;
      usage.used_bytes = used;
    } else if (one.unit() == Usage::INODES) {
      usage.total_inodes = total;
      usage.used_inodes = used;
    }
  }
  if (usage != VolumeUsage{}) reply.usage = usage;
  reply.ailment = ailment_of(in.condition());
}

// --- Snapshots

// A time that a Timestamp cannot hold becomes "never".
Timestamp timestamp_of(const wire::Time& in) {
  const auto last = std::chrono::floor<std::chrono::seconds>(Timestamp::max().time_since_epoch());
  if (in.seconds() < 0 || in.seconds() >= last.count()) return {};
  return Timestamp(std::chrono::seconds(in.seconds()) + Duration(std::clamp(in.nanos(), 0, 999'999'999)));
}

wire::SnapshotEntry to_wire(const csi::Snapshot& reply) {
  wire::SnapshotEntry out;
  wire::Snapshot& snapshot = *out.mutable_snapshot();
  snapshot.set_size_bytes(reply.size_bytes);
  snapshot.set_id(reply.id);
  snapshot.set_source(reply.source.text);
  const Duration since_epoch = reply.created.time_since_epoch();
  snapshot.mutable_created()->set_seconds(since_epoch / 1s);
  snapshot.mutable_created()->set_nanos(static_cast<int32_t>((since_epoch % 1s).count()));
  snapshot.set_ready(reply.ready);
  return out;
}

void from_wire(const wire::SnapshotEntry& in, csi::Snapshot& reply) {
  const wire::Snapshot& snapshot = in.snapshot();
  reply = {.id = get(snapshot.id()),
           .source = {get(snapshot.source())},
           .size_bytes = snapshot.size_bytes(),
           .created = timestamp_of(snapshot.created()),
           .ready = snapshot.ready()};
}

wire::SnapshotPage to_wire(const csi::SnapshotPage& reply) {
  wire::SnapshotPage out;
  for (const csi::Snapshot& snapshot : reply.snapshots)
    *out.add_entries() = to_wire(snapshot);
  out.set_next_token(reply.next_token);
  return out;
}

void from_wire(const wire::SnapshotPage& in, csi::SnapshotPage& reply) {
  for (const wire::SnapshotEntry& entry : in.entries())
    from_wire(entry, reply.snapshots.emplace_back());
  reply.next_token = get(in.next_token());
}

// Two calls each fill a part of CsiNodeInfo, with different messages.
template <class Request>
auto message_for(const Request&, const typename Request::Reply& reply) {
  return to_wire(reply);
}

wire::Features message_for(const csi::NodeGetCapabilities&, const CsiNodeInfo& reply) {
  return features_of(reply, node_features);
}

}  // namespace

std::string encode_reply(const csi::Call& call, const csi::Reply& reply) {
  const auto encode = [&]<class Request>(const Request& request) {
    return message_for(request, std::get<typename Request::Reply>(reply)).SerializeAsString();
  };
  return std::visit(encode, call);
}

std::optional<csi::Reply> decode_reply(const csi::Call& call, std::string_view bytes) {
  const auto decode = [&]<class Request>(const Request& request) -> std::optional<csi::Reply> {
    typename Request::Reply reply;
    decltype(message_for(request, reply)) message;
    if (!parse(bytes, message)) return std::nullopt;
    from_wire(message, reply);
    return reply;
  };
  return std::visit(decode, call);
}

}  // namespace berth::csi_grpc

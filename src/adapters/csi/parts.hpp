#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <csi.pb.h>

#include "csi/calls.hpp"
#include "csi_grpc/plugin_text.hpp"

// What requests and replies have in common. put() fills a message, and get() reads one.
namespace berth::csi_grpc {

template <class Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

// Each at its number.
inline constexpr std::array<std::string_view, 8> access_modes = {"",
                                                                 "single-node-writer",
                                                                 "single-node-reader-only",
                                                                 "multi-node-reader-only",
                                                                 "multi-node-single-writer",
                                                                 "multi-node-multi-writer",
                                                                 "single-node-single-writer",
                                                                 "single-node-multi-writer"};

inline bool parse(std::string_view bytes, google::protobuf::MessageLite& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

inline std::string get(const std::string& bytes) {
  return as_utf8(bytes);
}

inline void put(Repeated<std::string>* out, const StringList& list) {
  out->Add(list.begin(), list.end());
}

inline StringList get(const Repeated<std::string>& in) {
  StringList list;
  for (const std::string& bytes : in)
    list.push_back(get(bytes));
  return list;
}

inline void put(Repeated<wire::Pair>* out, const StringMap& map) {
  for (const auto& [key, value] : map) {
    wire::Pair* pair = out->Add();
    pair->set_key(key);
    pair->set_value(value);
  }
}

inline StringMap get(const Repeated<wire::Pair>& in) {
  StringMap map;
  for (const wire::Pair& pair : in)
    map[get(pair.key())] = get(pair.value());
  return map;
}

inline void put(Repeated<wire::Topology>* out, const List<CsiTopology>& topologies) {
  for (const CsiTopology& topology : topologies)
    put(out->Add()->mutable_segments(), topology.segments);
}

inline List<CsiTopology> get(const Repeated<wire::Topology>& in) {
  List<CsiTopology> topologies;
  for (const wire::Topology& topology : in)
    topologies.push_back({get(topology.segments())});
  return topologies;
}

inline void put(wire::Capability* out, const csi::Capability& capability) {
  if (capability.attachment_mode == "block-device") out->mutable_block();
  if (capability.attachment_mode == "file-system") {
    out->mutable_mount()->set_fs_type(capability.fs_type);
    put(out->mutable_mount()->mutable_flags(), capability.mount_flags);
  }
  const auto mode = std::ranges::find(access_modes, capability.access_mode);
  if (mode != access_modes.end()) {
    out->mutable_access_mode()->set_value(static_cast<int>(mode - access_modes.begin()));
  }
}

// A mode that is missing or unknown is left empty.
inline csi::Capability get(const wire::Capability& in) {
  csi::Capability capability{.fs_type = get(in.mount().fs_type()), .mount_flags = get(in.mount().flags())};
  if (in.has_block()) capability.attachment_mode = "block-device";
  if (in.has_mount()) capability.attachment_mode = "file-system";
  const auto mode = static_cast<size_t>(in.access_mode().value());
  if (mode < access_modes.size()) capability.access_mode = access_modes[mode];
  return capability;
}

inline void put(Repeated<wire::Capability>* out, const std::vector<csi::Capability>& capabilities) {
  for (const csi::Capability& capability : capabilities)
    put(out->Add(), capability);
}

inline std::vector<csi::Capability> get(const Repeated<wire::Capability>& in) {
  std::vector<csi::Capability> capabilities;
  for (const wire::Capability& capability : in)
    capabilities.push_back(get(capability));
  return capabilities;
}

// Leaves the source out if there is none: an empty one is an error to most plugins.
template <class Message>
void put_source(Message& out, const std::string& snapshot_id, const ExternalId& clone_id) {
  if (!snapshot_id.empty()) {
    out.mutable_source()->mutable_snapshot()->set_id(snapshot_id);
  } else if (!clone_id.empty()) {
    out.mutable_source()->mutable_volume()->set_id(clone_id.text);
  }
}

}  // namespace berth::csi_grpc

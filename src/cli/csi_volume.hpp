#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/csi_volume_view.hpp"
#include "cli/session.hpp"
#include "model/node.hpp"

// The commands' work on CSI volumes.
namespace berth::cli {

inline constexpr Flag secret_flag{"secret", "key=value",
                                  "A secret for the plugin, over those that are stored. May be repeated."};

// What changes or destroys something takes only a whole ID: "data" must never come to mean "data-2".
enum class Match : uint8_t { prefix, whole_id };

// `not_found` only if no ID starts with `id`.
Result<CsiVolumeRow> find_csi_volume(const Api& api, const std::string& id, Match match);

// The values of a repeated -flag key=value.
Result<StringMap> pairs_of(const Arguments& arguments, std::string_view flag);

// Patient enough for a plugin, and with the secrets of -secret.
Result<Api> connection_with_secrets(const Session& session);

// Narrowed by -plugin_id and -node.
Result<Target> csi_volume_list(const Session& session);

Result<int> create_csi_volume(Session& session, CsiVolume spec);
Result<int> register_csi_volume(Session& session, CsiVolume spec);
Result<int> list_csi_volumes(Session& session);
Result<int> show_csi_volume(Session& session, const CsiVolume& row);
Result<int> delete_csi_volume(Session& session, const CsiVolume& row);
Result<int> deregister_csi_volume(Session& session);
Result<int> detach_csi_volume(Session& session);

// For `alloc status` and `node status`. Nothing if it uses none.
std::optional<Section> csi_volumes_of(const Session& session, const Allocation& alloc);
std::optional<Section> csi_volumes_of(const Session& session, const Node& node);

}  // namespace berth::cli

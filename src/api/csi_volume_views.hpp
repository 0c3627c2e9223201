#pragma once

#include "api/exchanges.hpp"

// CSI volumes as the API shows them: without secrets, and with what follows from their plugins and claims.
namespace berth::api {

// What the two answers depend on.
std::vector<store::Topic> csi_volume_topics();

Answer answer_csi_volume(const store::State& state, const Call& call);

// Narrowed by ?prefix, ?plugin_id and ?node_id.
Answer answer_csi_volumes(const server::Context& context, const Call& call);

// The body of the reply to a create or a register.
std::string csi_volumes_reply(const store::State& state, const std::vector<Ref<CsiVolume>>& volumes,
                              const std::string& warnings);

}  // namespace berth::api

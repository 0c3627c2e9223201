#include "api/node_volume_routes.hpp"

#include "protocol/volume_calls.hpp"

namespace berth::api {
namespace {

// The server would take a 503 for a lost call, and ask for ever.
void fail_for_good(const Call& call, Error error) {
  if (error.kind == ErrorKind::unavailable) error.kind = ErrorKind::internal;
  call.fail(error);
}

void provide(client::HostVolumes& volumes, const Call& call) {
  const Result<HostVolume> wanted = call.body<HostVolume>();
  if (!wanted) return call.fail(wanted.error());
  volumes.provide(*wanted, [call](const Result<HostVolume>& volume) {
    volume ? call.reply_json(to_json(*volume, JsonStyle::stored)) : fail_for_good(call, volume.error());
  });
}

void remove(const client::Client& client, client::HostVolumes& volumes, const Call& call) {
  const Result<HostVolume> volume = call.body<HostVolume>();
  if (!volume) return call.fail(volume.error());
  // The server counts a lost allocation as ended while its tasks may still be stopping here.
  if (const std::string user = client.user_of_volume(volume->id); !user.empty()) {
    return call.fail(make_error(ErrorKind::conflict,
                                "volume {} is in use by allocation {}, which is stopping",
                                quote(volume->name), short_id(user)));
  }
  volumes.remove(*volume, call.text("force") == "true", [call](const Status& removed) {
    removed ? call.reply_json("{}") : fail_for_good(call, removed.error());
  });
}

}  // namespace

Routes node_volume_routes(const client::Client& client, client::HostVolumes& volumes) {
  return {
      {Verb::put, protocol::provide_volume_path, "",
       [&volumes](const Call& call) { provide(volumes, call); }},
      {Verb::put, protocol::remove_volume_path, "",
       [&client, &volumes](const Call& call) { remove(client, volumes, call); }},
  };
}

}  // namespace berth::api

#include "server/volume_operations.hpp"

#include <utility>

#include "base/log.hpp"
#include "protocol/volume_calls.hpp"
#include "server/receiver.hpp"

namespace berth::server {
namespace {

constexpr Duration retry_interval = 2s;

bool is_unfinished(const HostVolume& volume) {
  return volume.deleting || volume.state == HostVolumeState::pending;
}

bool has_ready_node(const store::State& state, const HostVolume& volume) {
  const Ref<Node> node = state.find<Node>(volume.node_id);
  return node && node->status == NodeStatus::ready;
}

Error refusal_in(const Response& response) {
  const ErrorKind kind = response.status == 400   ? ErrorKind::invalid
                         : response.status == 409 ? ErrorKind::conflict
                                                  : ErrorKind::internal;
  return {kind, response.body};
}

Error unanswered(const HostVolume& volume, const Response& response) {
  if (!is_unfinished(volume)) return {ErrorKind::unavailable, response.body + "; try the update again"};
  return make_error(ErrorKind::unavailable, "{}; volume {} will be {} when the node is back", response.body,
                    volume.id, volume.deleting ? "deleted" : "made");
}

}  // namespace

void VolumeOperations::apply(HostVolume wanted, VolumeOrigin origin, const Done& done) {
  Result<HostVolume> volume = admit_volume(context_, std::move(wanted), origin);
  if (const Status allowed = volume ? check_idle(*volume) : volume.error(); !allowed) {
    return reply("", allowed, done);
  }
  if (volume->id.empty()) {
    Edit edit(context_);
    volume->id = edit.new_id();
    *volume = *edit.put(*volume);
    edit.commit();
  }
  call_node(*volume, false, done);
}

void VolumeOperations::remove(const std::string& id, const std::string& namespace_, bool force,
                              const Done& done) {
  const Result<Ref<HostVolume>> volume = find_host_volume(context_.state(), id, namespace_);
  const Status begun = volume ? begin_removal(*volume, force) : volume.error();
  const Ref<HostVolume> doomed = context_.state().find<HostVolume>(id);
  if (!begun || !doomed) return reply(id, begun, done);
  call_node(*doomed, force, done);
}

void VolumeOperations::resume() {
  retry_is_due_ = false;
  for (const Ref<HostVolume>& volume : context_.state().table<HostVolume>().with_prefix("")) {
    if (!is_unfinished(*volume) || in_flight_.contains(volume->id)) continue;
    if (!has_ready_node(context_.state(), *volume)) {
      retry_later();
      continue;
    }
    call_node(*volume, false, [id = volume->id](const Result<Ref<HostVolume>>& outcome) {
      if (outcome || outcome.error().kind == ErrorKind::unavailable) return;
      log::warn("host volume {}: {}", short_id(id), outcome.error().message);
    });
  }
}

Status VolumeOperations::check_idle(const HostVolume& volume) const {
  if (!in_flight_.contains(volume.id)) return {};
  return make_error(ErrorKind::conflict, "the node is still working on volume {}; try again shortly",
                    quote(volume.name));
}

Status VolumeOperations::begin_removal(const Ref<HostVolume>& volume, bool force) {
  if (const auto users = users_of(context_.state(), *volume); !users.empty()) {
    return make_error(ErrorKind::conflict, "volume {} is in use by allocation {} of job {}; stop that first",
                      quote(volume->name), short_id(users.front()->id), quote(users.front()->job_id));
  }
  if (Status idle = check_idle(*volume); !idle) return idle;
  const bool is_reachable = has_ready_node(context_.state(), *volume);
  if (!is_reachable && !force) {
    return make_error(
        ErrorKind::conflict,
        "the node of volume {} is down or gone; if it will never return, forget the volume with "
        "`berth volume delete -type host -force {}`",
        quote(volume->name), volume->id);
  }
  Edit edit(context_);
  if (is_reachable) {
    HostVolume doomed = *volume;
    doomed.deleting = true;
    edit.put(std::move(doomed));
  } else {
    edit.erase(volume);
  }
  edit.commit();
  return {};
}

void VolumeOperations::call_node(const HostVolume& volume, bool force, const Done& done) {
  in_flight_.insert(volume.id);
  const auto answered = lifetime_.guard([this, volume, done](const Response& response) {
    in_flight_.erase(volume.id);
    if (response.status != Receiver::no_answer) return reply(volume.id, record(volume, response), done);
    retry_later();
    reply(volume.id, unanswered(volume, response), done);
  });
  const auto received = [&executor = context_.executor, answered](Response response) {
    executor.post(std::bind_front(answered, std::move(response)));
  };
  context_.store.when_durable(lifetime_.guard([this, volume, force, done, received](const Status& durable) {
    if (!durable) {
      in_flight_.erase(volume.id);
      return done(durable.error());
    }
    const std::string target = fmt::format(
        "{}?force={}", volume.deleting ? protocol::remove_volume_path : protocol::provide_volume_path, force);
    forward_(volume.node_id, {.method = "PUT", .target = target, .body = to_json(volume, JsonStyle::stored)},
             std::make_shared<Receiver>(received));
  }));
}

Status VolumeOperations::record(const HostVolume& asked, const Response& response) {
  const Ref<HostVolume> stored = context_.state().find<HostVolume>(asked.id);
  if (!stored) return not_found("volume {} was removed with its node", quote(asked.name));
  const Result<HostVolume> made =
      response.status == 200 ? from_json<HostVolume>(response.body) : refusal_in(response);

  Edit edit(context_);
  if (asked.deleting ? made.ok() : !made && stored->state == HostVolumeState::pending) {
    edit.erase(stored);
  } else if (asked.deleting) {
    HostVolume kept = *stored;
    kept.deleting = false;
    if (is_unfinished(kept)) retry_later();
    edit.put(std::move(kept));
  } else if (made) {
    HostVolume volume = asked;
    volume.host_path = made->host_path;
    volume.capacity_bytes = made->capacity_bytes;
    volume.state = HostVolumeState::ready;
    edit.put(std::move(volume));
  }
  edit.commit();
  return made ? Status() : made.error();
}

void VolumeOperations::reply(const std::string& id, const Status& outcome, const Done& done) {
  context_.store.when_durable(
      [outcome, done, volume = context_.state().find<HostVolume>(id)](const Status& durable) {
        if (!durable) return done(durable.error());
        outcome ? done(volume) : done(outcome.error());
      });
}

void VolumeOperations::retry_later() {
  if (std::exchange(retry_is_due_, true)) return;
  retry_ = context_.executor.after(retry_interval, [this] { resume(); });
}

}  // namespace berth::server

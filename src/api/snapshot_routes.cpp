#include "api/snapshot_routes.hpp"

#include <memory>
#include <utility>

#include "base/log.hpp"

namespace berth::api {
namespace {

Error collected(const std::string& alloc_id) {
  return not_found("allocation {} is not on this node, or has been collected", quote(alloc_id));
}

// Owned by the responder's on_abandoned callback, so it lasts exactly as long as the exchange.
class Snapshot : public std::enable_shared_from_this<Snapshot> {
 public:
  Snapshot(const client::Client& client, Call call, std::unique_ptr<client::DiskTransfers::Source> source)
      : client_(client), call_(std::move(call)), source_(std::move(source)) {}

  void read() {
    source_->next([this](Result<std::string> piece) { shared_from_this()->deliver(std::move(piece)); });
  }

 private:
  void deliver(Result<std::string> piece) {
    // What is read during a deletion would look whole, and lack files.
    if (client_.disk_of(call_.id()).kind == client::DiskStanding::Kind::absent)
      return fail(collected(call_.id()));
    if (!piece) return fail(piece.error());
    Responder& responder = *call_.responder();
    if (!std::exchange(begun_, true)) responder.begin({200, {{"Content-Type", "application/x-tar"}}, ""});
    if (piece->empty()) return responder.end();
    responder.write(*std::move(piece), [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->read();
    });
  }

  void fail(const Error& error) const {
    if (!begun_) return call_.fail(error);
    log::warn("broke off a snapshot of allocation {}: {}", short_id(call_.id()), error.message);
    call_.responder()->abort();
  }

  const client::Client& client_;
  Call call_;
  std::unique_ptr<client::DiskTransfers::Source> source_;
  bool begun_ = false;
};

void send_snapshot(const client::Client& client, client::DiskTransfers& transfers, const Call& call) {
  const Result<bool> handover = call.flag("handover");
  if (!handover) return call.fail(handover.error());
  const client::DiskStanding disk = client.disk_of(call.id());
  if (disk.kind == client::DiskStanding::Kind::absent) return call.fail(collected(call.id()));
  if (*handover && disk.kind == client::DiskStanding::Kind::in_use) {
    return call.fail(make_error(ErrorKind::conflict, "allocation {} has not stopped", short_id(call.id())));
  }
  if (*handover && disk.kind == client::DiskStanding::Kind::never_used) {
    return call.responder()->send({410, {{"Content-Type", "text/plain; charset=utf-8"}}, disk.predecessor});
  }

  const Ref<Allocation> alloc = client.find(call.id())->allocation;
  client::DiskTransfers::Tasks tasks;
  for (const Task& task : group_of(*alloc).tasks) {
    tasks.push_back(task.name);
  }
  const auto snapshot = std::make_shared<Snapshot>(client, call, transfers.pack(alloc->id, tasks));
  call.responder()->on_abandoned([snapshot] {});
  snapshot->read();
}

}  // namespace

Routes snapshot_routes(const client::Client& client, client::DiskTransfers& transfers) {
  return {{Verb::get, "/v1/client/allocation/{id}/snapshot", "management",
           [&client, &transfers](const Call& call) { send_snapshot(client, transfers, call); }}};
}

}  // namespace berth::api

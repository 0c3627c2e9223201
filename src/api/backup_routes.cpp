#include <memory>

#include "api/resource_routes.hpp"
#include "model/drain_request.hpp"
#include "server/recovery/restore.hpp"
#include "server/recovery/roll_call.hpp"

// Snapshots of the cluster's state. Those of CSI volumes are in snapshot_routes.cpp.
namespace berth::api {
namespace {

// Makes each piece on a worker, once the caller has taken the last. Its responder owns it.
class SnapshotDownload : public std::enable_shared_from_this<SnapshotDownload> {
 public:
  SnapshotDownload(Executor& executor, std::shared_ptr<Responder> responder)
      : executor_(executor), responder_(std::move(responder)) {}

  void begin(Ref<snapshot::Contents> contents, Headers headers) {
    responder_->on_abandoned([self = shared_from_this()] {});
    const auto prepare = [contents = std::move(contents)] {
      auto writer = std::make_shared<snapshot::Writer>(contents);
      return std::pair(writer, writer->digest());
    };
    compute(executor_, prepare, [weak = weak_from_this(), headers = std::move(headers)](auto ready) mutable {
      const auto self = weak.lock();
      if (!self) return;
      self->writer_ = ready.first;
      headers.insert({{"Content-Type", "application/x-gzip"}, {"Digest", ready.second}});
      self->responder_->begin({.headers = std::move(headers)});
      self->send_next();
    });
  }

 private:
  void send_next() {
    compute(
        executor_, [writer = writer_] { return writer->next(); },
        [weak = weak_from_this()](std::string piece) {
          const auto self = weak.lock();
          if (!self) return;
          if (piece.empty()) return self->responder_->end();
          self->responder_->write(std::move(piece), [weak] {
            if (const auto alive = weak.lock()) alive->send_next();
          });
        });
  }

  Executor& executor_;
  std::shared_ptr<Responder> responder_;
  std::shared_ptr<snapshot::Writer> writer_;
};

void save_cluster(const server::Context& context, const Call& call) {
  serve_read(context, call, {store::topic<store::Cluster>()}, [&context](const store::State&) -> Answer {
    const Result<Ref<snapshot::Contents>> contents = server::capture_state(context);
    if (!contents) return refuse(context.store.index(), contents.error());
    return {context.store.index(), [&context, contents = *contents](const Call& answered, Headers headers) {
              std::make_shared<SnapshotDownload>(context.executor, answered.responder())
                  ->begin(contents, std::move(headers));
            }};
  });
}

// One file is unpacked at a time, since each may take gigabytes.
void restore_cluster(server::Server& server, const std::shared_ptr<bool>& is_unpacking, const Call& call) {
  if (!call.request().node_id.empty()) {
    return call.fail(invalid(
        "a restore ends every client's connection, so send it to a server's address, not a client's"));
  }
  if (std::exchange(*is_unpacking, true))
    return call.fail({ErrorKind::conflict, "another restore is under way"});
  compute(
      server.context().executor,
      [request = call.shared_request()] { return server::read_saved_state(request->body); },
      [&server, is_unpacking, call](Result<server::SavedState> saved) {
        *is_unpacking = false;
        if (!saved) return call.fail(saved.error());
        if (!server.is_leading()) return call.responder()->send(server::not_leading());
        server::restore(server, *std::move(saved), [&server, call](const Status& restored) {
          if (!restored) return call.fail(restored.error());
          const uint64_t index = server.context().state().cluster().restore_index;
          call.responder()->send({.headers = {{"X-Nomad-Index", std::to_string(index)}}});
        });
      });
}

void settle_cluster(const server::Context& context, const Call& call) {
  serve_write(context, call, [](server::Edit& edit) -> Result<std::string> {
    return to_json(FenceReply{server::end_roll_call(edit), edit.index()});
  });
}

}  // namespace

Routes backup_routes(server::Server& server) {
  const server::Context& context = server.context();
  return {
      {Verb::get, "/v1/operator/snapshot", "operator:snapshot-save", with(context, save_cluster)},
      {Verb::put, "/v1/operator/snapshot", "management",
       std::bind_front(restore_cluster, std::ref(server), std::make_shared<bool>())},
      {Verb::put, "/v1/operator/snapshot/settle", "management", with(context, settle_cluster)},
  };
}

}  // namespace berth::api

#include "api/monitor_routes.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "api/member_views.hpp"
#include "api/resource_routes.hpp"
#include "model/requests.hpp"

namespace berth::api {
namespace {

constexpr Duration monitor_heartbeat_interval = 10s;

struct MonitorRequest {
  log::Level level = log::Level::info;
  bool as_json = false;
  bool plain = false;  // Not in frames.
};

// Between the threads that log and the loop.
class LogBacklog {
 public:
  // True if the reader had taken everything, and so must be woken.
  bool add(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    const bool was_empty = lines_.empty() && dropped_ == 0;
    if (dropped_ > 0 || lines_.size() + line.size() >= monitor_backlog_bytes) {
      ++dropped_;
    } else {
      lines_.append(line).append("\n");
    }
    return was_empty;
  }

  // The lines, and how many were dropped after them.
  std::pair<std::string, int64_t> take() {
    const std::scoped_lock lock(mutex_);
    return {std::exchange(lines_, {}), std::exchange(dropped_, 0)};
  }

 private:
  std::mutex mutex_;
  std::string lines_;
  int64_t dropped_ = 0;
};

// Owned by the responder's on_abandoned callback, so it lasts exactly as long as the exchange.
class LogStream : public std::enable_shared_from_this<LogStream> {
 public:
  LogStream(Executor& executor, MonitorRequest request, std::shared_ptr<Responder> responder)
      : executor_(executor), request_(request), responder_(std::move(responder)) {}

  void start(LogFeed& feed) {
    // `this` is safe on other threads, since ending the subscription waits for the reader.
    listening_ = feed.listen(request_.level, [this, weak = weak_from_this()](const LogEntry& entry) {
      if (!backlog_.add(log_line(entry, request_.as_json))) return;
      executor_.post([weak] {
        if (const auto self = weak.lock()) self->pass_on();
      });
    });
    pass_on();
  }

 private:
  void pass_on() {
    if (writing_) return;
    auto [text, dropped] = backlog_.take();
    if (dropped > 0) {
      const std::string notice = "this reader was too slow, and missed " + count_of(dropped, "line");
      text += log_line({log::Level::warn, executor_.wall_time(), notice}, request_.as_json) + "\n";
    }
    if (text.empty()) {
      if (!request_.plain) heartbeat_ = executor_.after(monitor_heartbeat_interval, [this] { write("{}"); });
      return;
    }
    write(request_.plain ? std::move(text)
                         : to_json(StreamFrame{.data = {std::move(text)}, .file_event = "log"}));
  }

  void write(std::string piece) {
    writing_ = true;
    heartbeat_ = {};
    responder_->write(std::move(piece), [weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self) return;
      self->writing_ = false;
      self->pass_on();
    });
  }

  Executor& executor_;
  MonitorRequest request_;
  std::shared_ptr<Responder> responder_;
  LogBacklog backlog_;
  bool writing_ = false;
  Subscription heartbeat_;
  Subscription listening_;
};

Result<MonitorRequest> monitor_request_of(const Call& call) {
  using enum log::Level;
  static const std::map<std::string, log::Level> levels = {
      {"", info}, {"trace", trace}, {"debug", debug}, {"info", info}, {"warn", warn}, {"error", error}};
  const auto level = levels.find(to_lower(trim(call.text("log_level"))));
  if (level == levels.end()) {
    return invalid("the log level must be trace, debug, info, warn or error, not {}",
                   quote(call.text("log_level")));
  }
  const Result<bool> as_json = call.flag("log_json");
  const Result<bool> plain = call.flag("plain");
  if (!as_json || !plain) return as_json ? plain.error() : as_json.error();
  return MonitorRequest{level->second, *as_json, *plain};
}

}  // namespace

Route own_monitor_route(LogFeed& feed, Executor& executor) {
  const auto handle = [&feed, &executor](const Call& call) {
    const Result<MonitorRequest> request = monitor_request_of(call);
    if (!request) return call.fail(request.error());
    const auto reader = std::make_shared<LogStream>(executor, *request, call.responder());
    call.responder()->on_abandoned([reader] {});
    call.responder()->begin(
        {200, {{"Content-Type", request->plain ? "text/plain; charset=utf-8" : "application/json"}}, ""});
    reader->start(feed);
  };
  return {Verb::get, "/v1/agent/monitor", "agent:read", handle};
}

Route server_monitor_route(Route own, server::Server& server, peers::Directory& directory) {
  own.handle = [&server, &directory, here = std::move(own.handle)](const Call& call) {
    const std::string node_id = call.text("node_id");
    const std::string server_id = call.text("server_id");
    if (!node_id.empty() && !server_id.empty())
      return call.fail(invalid("name a node or a server, not both"));
    if (!node_id.empty()) {
      const auto node = find_by_id<Node>(server.context().state(), node_id, "node");
      return node ? server.forward(node_id, call.request(), call.responder()) : call.fail(node.error());
    }
    if (server_id.empty() || server_id == "leader") return here(call);
    const std::vector<peers::Listing> servers = directory.list();
    const peers::Listing* meant = find_server(servers, server_id);
    if (meant == nullptr) return call.fail(not_found("there is no server {}", quote(server_id)));
    if (meant == &servers.front()) return here(call);
    if (!meant->card.is_caught_up)
      return call.fail(make_error(ErrorKind::unavailable, "server {} has not caught up; ask it directly",
                                  quote(server_id)));
    Request request = call.request();
    request.target += "&stale";  // So that it is not sent back to the leader.
    directory.send(meant->card.id, std::move(request), call.responder());
  };
  return own;
}

Route front_monitor_route(Route own) {
  own.takes = [](const Call& call) { return call.text("node_id").empty() && call.text("server_id").empty(); };
  return own;
}

}  // namespace berth::api

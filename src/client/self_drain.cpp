#include "client/self_drain.hpp"

#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "client/server_call.hpp"
#include "model/node.hpp"

namespace berth::client {
namespace {

constexpr Duration drain_retry_pause = 500ms;

}  // namespace

SelfDrain::SelfDrain(Executor& executor, Handler server, const std::string& node_id, DrainSpec spec,
                     std::function<void(Status)> done)
    : executor_(executor),
      server_(std::move(server)),
      path_("/v1/node/" + node_id),
      spec_(spec),
      done_(std::move(done)),
      last_contact_(executor.now()) {
  ask();
}

void SelfDrain::ask() {
  Request request{.method = "GET", .target = fmt::format("{}?index={}&wait=5s", path_, index_)};
  if (!has_begun_) {
    const DrainRequest drain{.drain_spec = spec_, .meta = {{"message", "shutting down"}}};
    request = {.method = "PUT", .target = path_ + "/drain", .body = to_json(drain)};
  }
  call_ = call_server(executor_, server_, std::move(request), std::bind_front(&SelfDrain::hear, this));
}

void SelfDrain::hear(const Result<Response>& response) {
  if (response && response->status == 200) {
    last_contact_ = executor_.now();
    return std::exchange(has_begun_, true) ? follow(response->body) : ask();
  }
  const bool may_pass = !response || response->status >= 500;
  if (!may_pass || executor_.now() - last_contact_ >= patience) {
    return done_(response ? failure("{}", trim(response->body)) : response.error());
  }
  pause_ = executor_.after(drain_retry_pause, [this] { ask(); });
}

void SelfDrain::follow(const std::string& node_json) {
  const Result<Node> node = from_json<Node>(node_json);
  if (!node) return done_(node.error());
  if (!node->drain) {
    const bool was_canceled = node->last_drain && node->last_drain->status == DrainStatus::canceled;
    return done_(was_canceled ? failure("the drain was cancelled") : Status());
  }
  const std::string& wait = node->status_description;
  if (std::exchange(last_wait_, wait) != wait && !wait.empty()) log::info("client: {}", wait);
  index_ = node->modify_index;
  ask();
}

}  // namespace berth::client

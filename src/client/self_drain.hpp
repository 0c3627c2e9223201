#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "model/drain_request.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"

namespace berth::client {

// Has the server drain this node, and waits for that drain to end.
class SelfDrain {
 public:
  // How long the server may be out of reach.
  static constexpr Duration patience = 30s;

  // `done` runs once, later. It fails if the drain was refused or cancelled, or the server stays away.
  SelfDrain(Executor& executor, Handler server, const std::string& node_id, DrainSpec spec,
            std::function<void(Status)> done);

 private:
  void ask();
  void hear(const Result<Response>& response);
  void follow(const std::string& node_json);

  Executor& executor_;
  Handler server_;
  std::string path_;
  DrainSpec spec_;
  std::function<void(Status)> done_;
  bool has_begun_ = false;
  uint64_t index_ = 0;
  std::string last_wait_;
  Instant last_contact_;
  Subscription call_;
  Subscription pause_;
};

}  // namespace berth::client

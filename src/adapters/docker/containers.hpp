#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "docker/engine.hpp"
#include "runtime/executor.hpp"

// Calls about containers that tasks, pause containers and the clean-up share.
namespace berth::docker {

namespace label {
inline constexpr const char* allocation = "com.hashicorp.nomad.alloc_id";
inline constexpr const char* agent = "berth.agent";
inline constexpr const char* run = "berth.run_id";
// On a pause container: which network namespace it has entered.
inline constexpr const char* network = "berth.network";
}  // namespace label

// `container` is an ID or a name, and `action` is as in "/json".
std::string container_target(std::string_view container, std::string_view action = "");

// Kills it if it runs, and takes its anonymous volumes with it.
Request removal_of(std::string_view container);
bool is_removed(const Result<Response>& answer);

struct ContainerState {
  bool running = false;
};

struct ContainerConfig {
  StringMap labels;
};

struct Inspection {
  std::string id;
  ContainerState state;
  ContainerConfig config;
};

Result<Inspection> read_inspection(const Result<Response>& answer);
std::string label_of(const StringMap& labels, std::string_view name);

struct NewContainer {
  std::string name;
  std::string body;
  int64_t conflict_attempts = 5;
  // Whether the container that has the name may be removed.
  std::function<bool(const Inspection&)> may_replace;
};

// Gives the container's ID. If the subscription ends first, the container may still come to exist.
Subscription create_container(const Engine& engine, Executor& executor, NewContainer container,
                              std::function<void(Result<std::string>)> done);

// Calls that go on after whoever asked for them is gone.
class Errands {
 public:
  explicit Errands(const Engine& engine) : engine_(engine) {}

  void call(Request request, Engine::Done done);

 private:
  const Engine& engine_;
  std::list<Subscription> calls_;
};

}  // namespace berth::docker

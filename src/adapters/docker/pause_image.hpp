#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "docker/containers.hpp"
#include "docker/engine.hpp"
#include "runtime/executor.hpp"

namespace berth::docker {

inline constexpr const char* shim_in_container = "/berth-shim";

// A tar archive that holds one program, which all may run. `name` is short and plain.
std::string archive_of_program(std::string_view name, std::string_view content);

// Removes the images of other builds of the shim. The engine keeps one that a container still uses.
void remove_old_pause_images(const std::string& shim_path, Errands& errands);

// The image that holds berth-shim and nothing else, so that pause containers need no registry.
class PauseImage {
 public:
  using Done = std::function<void(Result<std::string>)>;

  PauseImage(std::string shim_path, const Engine& engine, Executor& executor);

  // Gives its name, once the engine has it.
  void provide(Done done);

 private:
  void import(const std::string& tag);
  void finish(const Result<std::string>& outcome);

  std::string shim_path_;
  const Engine& engine_;
  Executor& executor_;
  std::vector<Done> waiters_;
  Subscription step_;
  Lifetime lifetime_;
};

}  // namespace berth::docker

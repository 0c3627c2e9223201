#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"
#include "docker/container_spec.hpp"
#include "docker/context.hpp"
#include "drivers/launch.hpp"

namespace berth::docker {

// Takes a run as far as a container that is created but not started: the engine, the image, the network.
// Destroying it gives up. What it holds by then is released when the run is forgotten.
class Preparation {
 public:
  struct Callbacks {
    std::function<void(std::string message, StringMap details)> progress;
    // Once, and last. It may destroy the preparation. An error of the kind `invalid` cannot heal.
    std::function<void(Result<RunNote>)> done;
  };

  Preparation(Context& context, drivers::Launch launch, Callbacks callbacks);

  const drivers::Launch& launch() const { return launch_; }
  // For after a success.
  const ContainerSpec& spec() const { return spec_; }

 private:
  void begin();
  void await_engine();
  void acquire_image();
  void write_files();
  void join_network();
  void create();
  void fail_or_retry(const Error& why);
  void finish(Result<RunNote> outcome);

  Context& context_;
  drivers::Launch launch_;
  Callbacks callbacks_;

  ContainerSpec spec_;
  Additions additions_;
  int engine_losses_ = 0;
  Subscription step_;
  Subscription patience_;
  Lifetime lifetime_;
};

}  // namespace berth::docker

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "base/values.hpp"
#include "docker/image_request.hpp"
#include "docker/options.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/poller.hpp"

namespace berth::docker {

class Engine;

// Neither runs inside a call to Images. The subscription may be dropped from inside either.
struct ImageCallbacks {
  std::function<void(std::string message, StringMap details)> progress;  // May be null. For task events.
  // Once, and last. An error is `unavailable` exactly if another attempt could go better.
  std::function<void(Result<Image>)> done;
};

// Gets images for runs, and removes those that it brought once no run has used them for a while.
// A holder is any name that is unique on this agent, such as a run's ID, and holds one image.
class Images {
 public:
  virtual ~Images() = default;

  // Finds, pulls or loads the image, and holds it from `done` until release(). Dropping the subscription
  // before `done` gives up, which ends a pull that nobody else waits for.
  virtual Subscription acquire(const std::string& holder, ImageRequest request, ImageCallbacks callbacks) = 0;

  // For an adopted run. Holds are not stored; until this call its container protects the image.
  virtual void hold(const std::string& holder, const std::string& image_id) = 0;

  // Does nothing for one that holds none.
  virtual void release(const std::string& holder) = 0;
};

// The images that it brought are listed in the file `ledger_path`, whose directory must exist. It reads
// that file now, and blocks for it. The engine, executor and poller must outlive it.
Result<std::unique_ptr<Images>> make_images(const Options& options, std::string ledger_path, Engine& engine,
                                            Executor& executor, Poller& poller);

}  // namespace berth::docker

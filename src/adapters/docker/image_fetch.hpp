#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "docker/engine.hpp"
#include "docker/image_cleaner.hpp"
#include "docker/image_name.hpp"
#include "docker/image_request.hpp"
#include "docker/options.hpp"
#include "docker/transfer_report.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/poller.hpp"

namespace berth::docker {

struct FetchContext {
  const Options& options;
  const Engine& engine;
  Executor& executor;
  Poller& poller;
  ImageCleaner& cleaner;
};

// Whether an image that the engine already has is fetched again.
bool wants_fresh_image(Flavor flavor, const ImageName& name, bool force_pull);

// Comes by one image: looks for it, and pulls or loads it if need be. It has no time limit of its own.
// The callbacks run later, and it may be destroyed from inside `done`, which is the last.
class ImageFetch {
 public:
  ImageFetch(FetchContext context, ImageRequest request, std::function<void(std::string)> progress,
             std::function<void(Result<Image>)> done);

  // For a message: what the engine has reported so far, or the last failure.
  std::string state() const;

 private:
  void begin();
  void inspect(const std::string& name, std::function<void(Result<Image>)> then);
  void bring(const std::string& former_id);
  void load();
  void log_in();
  void pull();
  void pull_failed(const Error& error);
  void confirm(const std::string& name);
  void report_after(Duration delay);
  void finish(Result<Image> image);

  FetchContext context_;
  ImageRequest request_;
  std::function<void(std::string)> progress_;
  std::function<void(Result<Image>)> done_;

  ImageName name_;
  std::optional<Login> login_;
  int attempts_ = 0;
  std::string last_failure_;
  TransferReport report_;
  Subscription expectation_;
  Subscription step_;
  Subscription next_report_;
  Lifetime lifetime_;
};

}  // namespace berth::docker

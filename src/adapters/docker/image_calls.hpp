#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "docker/engine.hpp"
#include "docker/image_name.hpp"
#include "docker/image_request.hpp"
#include "docker/transfer_report.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"

// Single calls to the engine about images. Each `done` runs once, later, unless the subscription ends first.
namespace berth::docker {

struct InspectedImage {
  Image image;
  std::vector<std::string> tags;
};

// The error is `not_found` if the engine has no image of that name or ID.
Subscription inspect_image(const Engine& engine, const std::string& name,
                           std::function<void(Result<InspectedImage>)> done);

// Removes the name, and the image with its last name. The error is `conflict` if a container uses it.
Subscription remove_image(const Engine& engine, const std::string& name, std::function<void(Status)> done);

struct Pull {
  ImageName name;
  std::optional<Login> login;
  bool verify_tls = true;
  Duration silence_limit = 2min;
};

// `report` must outlive the subscription.
Subscription pull_image(const Engine& engine, const Pull& pull, TransferReport& report,
                        std::function<void(Status)> done);
Subscription load_image(const Engine& engine, Executor& executor, const ImageRequest& request,
                        TransferReport& report, std::function<void(Status)> done);

}  // namespace berth::docker

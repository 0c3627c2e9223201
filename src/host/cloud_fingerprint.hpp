#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"
#include "host/fingerprint.hpp"
#include "model/node.hpp"
#include "runtime/exchange.hpp"

namespace berth::host {

struct CloudProbe {
  std::string dmi_directory;  // /sys/class/dmi/id
  // AWS_ENV_URL, GCE_ENV_URL, AZURE_ENV_URL and DO_ENV_URL replace the services' usual addresses.
  StringMap environment;
  // Blocks, for a short time. `base_url` has no final slash, and the request's target follows it.
  std::function<Result<Response>(const std::string& base_url, const Request&)> fetch;
};

// Adds the platform.* attributes of the cloud that the DMI data names, if `filter` permits its
// fingerprint. On any other machine it fetches nothing. A service that fails costs a warning.
void fingerprint_cloud(const CloudProbe& probe, const NameFilter& filter, Node& node);

}  // namespace berth::host

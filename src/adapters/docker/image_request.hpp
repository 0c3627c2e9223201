#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace berth::docker {

// For a registry. Never logged, stored or shown.
struct Login {
  std::string username;
  std::string password;
  std::string email;
  std::string server_address;
  std::string identity_token;
  std::string registry_token;
  bool operator==(const Login&) const = default;
};

// Which image a run needs, and how to come by it.
struct ImageRequest {
  std::string name;  // As in "redis:7". May be empty with an archive, for the image that it holds.
  bool force_pull = false;
  Duration timeout = 5min;  // For all attempts together.

  std::optional<Login> login;  // The task's own.
  bool auth_soft_fail = false;
  bool verify_tls = true;  // Only Podman can be told not to.

  // To load instead of pulling. With a root, the path is relative to that and may not leave it.
  std::string archive;
  std::string archive_root;
};

// One that the engine has.
struct Image {
  std::string id;
  std::vector<std::string> entrypoint;
  std::vector<std::string> command;
};

}  // namespace berth::docker

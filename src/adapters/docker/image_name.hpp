#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace berth::docker {

inline constexpr std::string_view docker_hub = "docker.io";

// [REGISTRY/]PATH[:TAG][@DIGEST]
struct ImageName {
  std::string repository;  // As written, with the registry if one is.
  std::string registry;    // "host[:port]", or `docker_hub`.
  std::string tag;
  std::string digest;

  // What to ask a registry for: a digest wins over a tag.
  std::string version() const { return !digest.empty() ? digest : tag.empty() ? "latest" : tag; }
  std::string reference() const { return repository + (digest.empty() ? ":" : "@") + version(); }
};

// What passes needs no escaping in a URL's path.
Result<ImageName> parse_image_name(std::string_view text);

// "https://index.docker.io/v1/" gives "docker.io", and "https://a.example:5000/v2/" gives "a.example:5000".
std::string registry_host(std::string_view address);

}  // namespace berth::docker

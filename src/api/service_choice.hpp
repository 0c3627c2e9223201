#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/service_registration.hpp"

namespace berth::api {

// The `choose` parameter, as in "2|some-key". It picks by rendezvous hashing: a key keeps its instances
// for as long as they live, and different keys spread evenly.
struct ServiceChoice {
  static Result<ServiceChoice> parse(std::string_view text);

  // The lowest are chosen.
  uint64_t rank_of(const ServiceRegistration& instance) const;
  Registrations pick(Registrations instances) const;

  size_t count = 0;
  std::string key;
};

}  // namespace berth::api

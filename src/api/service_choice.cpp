#include "api/service_choice.hpp"

#include <algorithm>

#include "base/rendezvous.hpp"

namespace berth::api {

Result<ServiceChoice> ServiceChoice::parse(std::string_view text) {
  const size_t bar = text.find('|');
  const std::optional<int64_t> count = parse_integer(text.substr(0, bar));
  if (bar == std::string_view::npos || bar + 1 == text.size() || !count || *count < 0) {
    return invalid(R"(the parameter choose must be a number and a key, as in "2|abc", not {})", quote(text));
  }
  return ServiceChoice{static_cast<size_t>(*count), std::string(text.substr(bar + 1))};
}

uint64_t ServiceChoice::rank_of(const ServiceRegistration& instance) const {
  return rendezvous_rank(key, instance.id);
}

Registrations ServiceChoice::pick(Registrations instances) const {
  std::vector<std::pair<uint64_t, Ref<ServiceRegistration>>> ranked;
  for (Ref<ServiceRegistration>& instance : instances) {
    const uint64_t rank = rank_of(*instance);
    ranked.emplace_back(rank, std::move(instance));
  }
  std::ranges::sort(ranked);
  instances.resize(std::min(count, ranked.size()));
  for (size_t place = 0; place < instances.size(); ++place) {
    instances[place] = std::move(ranked[place].second);
  }
  return instances;
}

}  // namespace berth::api

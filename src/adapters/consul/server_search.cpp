#include "consul/server_search.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/log.hpp"
#include "consul/advertisement.hpp"
#include "net/address.hpp"

namespace berth::consul {
namespace {

constexpr Duration least_pause = 1s;
constexpr Duration most_pause = 8s;
constexpr size_t max_datacenters = 16;
constexpr size_t max_servers = 64;

struct CatalogEntry {
  std::string address;  // The machine's, for a service that gives none.
  std::string service_id;
  std::string service_address;
  uint16_t service_port = 0;
  StringMap service_meta;
};
BOOST_DESCRIBE_STRUCT(CatalogEntry, (), (address, service_id, service_address, service_port, service_meta))

// Nomad's own servers go by the same name, and speak another protocol. An entry made by hand names no region.
std::optional<std::string> server_in(const CatalogEntry& entry, std::string_view region) {
  const auto named = entry.service_meta.find(region_key);
  const bool is_elsewhere = named != entry.service_meta.end() && named->second != region;
  if (is_elsewhere || entry.service_id.starts_with("_nomad-") || entry.service_port == 0) return std::nullopt;
  const std::string& host = entry.service_address.empty() ? entry.address : entry.service_address;
  return to_string(net::HostPort{host, entry.service_port});
}

}  // namespace

ServerSearch::ServerSearch(Executor& executor, const Api& api, Options options, Callbacks callbacks)
    : executor_(executor),
      api_(api),
      options_(std::move(options)),
      callbacks_(std::move(callbacks)),
      pause_(least_pause) {
  look_after(options_.first_pause);
}

void ServerSearch::look_after(Duration pause) {
  step_ = executor_.after(pause, [this] {
    if (!callbacks_.has_server()) return ask_for_datacenters();
    pause_ = least_pause;
    last_complaint_.clear();
    look_after(least_pause);
  });
}

void ServerSearch::ask_for_datacenters() {
  servers_.clear();
  obstacle_ = fmt::format("none of region {} is registered", quote(options_.region));
  step_ = api_.get<StringList>("/v1/catalog/datacenters", [this](const Result<StringList>& nearest_first) {
    if (!nearest_first) {
      obstacle_ = nearest_first.error().message;
      return end_round();
    }
    unasked_datacenters_ = *nearest_first;
    unasked_datacenters_.resize(std::min(unasked_datacenters_.size(), max_datacenters));
    ask_next_datacenter();
  });
}

// Not only those that pass their checks: a server that has just started has had none yet.
void ServerSearch::ask_next_datacenter() {
  if (unasked_datacenters_.empty() || callbacks_.has_server()) return end_round();
  const std::string target =
      fmt::format("/v1/catalog/service/{}?tag={}&stale&dc={}", percent_encode(options_.service_name),
                  options_.tag, percent_encode(unasked_datacenters_.front()));
  unasked_datacenters_.erase(unasked_datacenters_.begin());
  step_ = api_.get<List<CatalogEntry>>(target, [this](const Result<List<CatalogEntry>>& entries) {
    if (!entries) obstacle_ = entries.error().message;
    const size_t before = servers_.size();
    for (const CatalogEntry& entry : entries ? *entries : List<CatalogEntry>()) {
      const std::optional<std::string> server = server_in(entry, options_.region);
      if (server && servers_.size() < max_servers) servers_.push_back(*server);
    }
    if (servers_.size() > before) callbacks_.found(servers_);
    ask_next_datacenter();
  });
}

void ServerSearch::end_round() {
  if (servers_.empty() && !callbacks_.has_server() && obstacle_ != last_complaint_) {
    log::warn("consul: found no server under the service name {}: {}; looking again",
              quote(options_.service_name), obstacle_);
    last_complaint_ = obstacle_;
  }
  look_after(std::exchange(pause_, std::min(pause_ * 2, most_pause)));
}

}  // namespace berth::consul

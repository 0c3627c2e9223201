#include "client/catalog_cache.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "client/server_call.hpp"

namespace berth::client {
namespace {

// Less than a resolver waits, so that it can still try another server.
constexpr Duration first_answer_time = 2s;
constexpr Duration retry_pause = 1s;
// How long a service is followed after it was last asked about.
constexpr Duration interest_in_service = 24h;
constexpr Duration interest_in_absence = 1min;

Result<Registrations> instances_in(const Result<Response>& response) {
  if (!response) return response.error();
  if (response->status != 200) return failure("{}", trim(response->body));
  return from_json<Registrations>(response->body);
}

uint64_t index_of(const Response& response) {
  const auto header = response.headers.find("X-Nomad-Index");
  return header == response.headers.end() ? 1 : parse_integer(header->second).value_or(1);
}

}  // namespace

void CatalogCache::find(const std::string& namespace_, const std::string& name, Found found) {
  const std::string target =
      fmt::format("/v1/service/{}?namespace={}&ignore_case=true", percent_encode(to_lower(name)),
                  percent_encode(to_lower(namespace_)));
  const auto [entry, is_new] = entries_.try_emplace(target);
  entry->second.last_used = executor_.now();
  if (const auto& known = entry->second.instances) return found(*known);
  if (waiting_lookups_ >= limits_.waiting_lookups) {
    if (is_new) forget(entry);
    return found(Error{ErrorKind::unavailable, "too many lookups wait for a server"});
  }

  ++waiting_lookups_;
  entry->second.waiting.push_back(std::move(found));
  if (!is_new) return;
  entry->second.timer = executor_.after(first_answer_time, [this, entry] {
    fail(entry, {ErrorKind::unavailable, "no server answered in time"});
  });
  ask(entry, 0);
}

void CatalogCache::ask(Entries::iterator entry, uint64_t index) {
  // call_server() gives up after 30 seconds of silence.
  Request request{.method = "GET", .target = fmt::format("{}&index={}&wait=20s", entry->first, index)};
  entry->second.call =
      call_server(executor_, server_, std::move(request),
                  [this, entry](const Result<Response>& response) { take(entry, response); });
}

void CatalogCache::take(Entries::iterator entry, const Result<Response>& response) {
  const Result<Registrations> instances = instances_in(response);
  if (!instances) return fail(entry, instances.error());
  Entry& service = entry->second;
  if (service.instances) {
    known_instances_ -= service.instances->size();
  } else {
    ++known_services_;
  }
  known_instances_ += instances->size();
  service.instances = *instances;
  service.timer = {};
  tell_waiting(service, instances);

  // Only here, so that nothing is forgotten that could not be fetched again.
  const Duration interest = instances->empty() ? interest_in_absence : interest_in_service;
  executor_.now() - service.last_used > interest ? forget(entry) : ask(entry, index_of(*response));
  make_room();
}

void CatalogCache::fail(Entries::iterator entry, const Error& why) {
  if (entry->second.instances) {
    // From the start, since the server that comes back may count differently.
    entry->second.timer = executor_.after(retry_pause, [this, entry] { ask(entry, 0); });
    return;
  }
  tell_waiting(entries_.extract(entry).mapped(), why);
}

void CatalogCache::tell_waiting(Entry& entry, const Result<Registrations>& outcome) {
  waiting_lookups_ -= entry.waiting.size();
  for (const Found& found : std::exchange(entry.waiting, {})) {
    found(outcome);
  }
}

void CatalogCache::forget(Entries::iterator entry) {
  if (const auto& known = entry->second.instances) {
    --known_services_;
    known_instances_ -= known->size();
  }
  entries_.erase(entry);
}

// Names without instances go first, so that no flood of wrong ones pushes out a real service.
void CatalogCache::make_room() {
  const auto worth = [](const Entries::value_type& entry) {
    const auto& instances = entry.second.instances;
    return std::tuple(!instances, instances && !instances->empty(), entry.second.last_used);
  };
  while (known_services_ > limits_.services ||
         (known_instances_ > limits_.instances && known_services_ > 1)) {
    forget(std::ranges::min_element(entries_, {}, worth));
  }
}

}  // namespace berth::client

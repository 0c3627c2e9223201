#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/service_registration.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"

namespace berth::client {

struct CatalogCacheLimits {
  size_t services = 1024;
  size_t instances = 50'000;  // Over all services.
  size_t waiting_lookups = 512;
};

// A node's copy of the services that it has been asked about. A blocking query keeps each up to date,
// and while no server answers, each stays as it was last known.
class CatalogCache {
 public:
  using Found = std::function<void(Result<Registrations>)>;

  CatalogCache(Executor& executor, Handler server, CatalogCacheLimits limits = {})
      : executor_(executor), server_(std::move(server)), limits_(limits) {}

  // Case does not matter. `found` runs at once if the service is known, and otherwise within 2 seconds.
  void find(const std::string& namespace_, const std::string& name, Found found);

 private:
  struct Entry {
    std::optional<Registrations> instances;  // Nothing until the first answer.
    std::vector<Found> waiting;
    Instant last_used;
    Subscription call;
    Subscription timer;
  };
  using Entries = std::map<std::string, Entry>;  // By the target of the query.

  void ask(Entries::iterator entry, uint64_t index);
  void take(Entries::iterator entry, const Result<Response>& response);
  void fail(Entries::iterator entry, const Error& why);
  void tell_waiting(Entry& entry, const Result<Registrations>& outcome);
  void forget(Entries::iterator entry);
  void make_room();

  Executor& executor_;
  Handler server_;
  CatalogCacheLimits limits_;
  Entries entries_;
  size_t known_services_ = 0;
  size_t known_instances_ = 0;
  size_t waiting_lookups_ = 0;
};

}  // namespace berth::client

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "client/consul_reader.hpp"
#include "client/dependencies.hpp"
#include "client/supply/feed.hpp"
#include "client/supply/settings.hpp"

namespace berth::client {

// A node's blocking queries to its servers and to Consul: one for each distinct query, however many listen.
class SharedWatches {
 public:
  // Which answer a new listener hears first.
  enum class Freshness : uint8_t { latest, asked_anew };

  SharedWatches(const Dependencies& dependencies, const Handler& server, const TemplateSettings& settings,
                std::function<bool()> cluster_has_acls)
      : dependencies_(dependencies),
        server_(server),
        settings_(settings),
        cluster_has_acls_(std::move(cluster_has_acls)) {}

  bool cluster_has_acls() const { return cluster_has_acls_(); }

  // `namespace_` counts for a query to the cluster that names none.
  Subscription follow(const tmpl::Query& query, const std::string& namespace_, Listener listener,
                      Freshness freshness = Freshness::latest);

 private:
  struct Watch {
    std::map<uint64_t, Listener> listeners;
    std::set<uint64_t> untold;  // Listeners that hear the next answer, new or not.
    std::optional<Result<Ref<tmpl::Answer>>> latest;
    uint64_t index = 0;
    int failures = 0;
    Subscription step;
  };
  using Watches = std::map<std::pair<tmpl::Source, std::string>, Watch>;  // By source and target.

  void ask(Watches::iterator watch);
  Subscription ask_cluster(const std::string& target, uint64_t index,
                           std::function<void(Result<IndexedAnswer>)> done);
  void take(Watches::iterator watch, Result<IndexedAnswer> outcome);
  void ask_after(Duration pause, Watches::iterator watch);

  const Dependencies& dependencies_;
  const Handler& server_;
  const TemplateSettings& settings_;
  std::function<bool()> cluster_has_acls_;
  Watches watches_;
  uint64_t last_listener_ = 0;
};

}  // namespace berth::client

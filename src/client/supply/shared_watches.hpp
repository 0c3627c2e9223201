#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "client/consul_reader.hpp"
#include "client/dependencies.hpp"
#include "client/supply/feed.hpp"
#include "client/supply/settings.hpp"

namespace berth::client {

// A node's blocking queries to its servers and to Consul: one for each distinct query, however many listen.
class SharedWatches {
 public:
  SharedWatches(const Dependencies& dependencies, const Handler& server, const TemplateSettings& settings)
      : dependencies_(dependencies), server_(server), settings_(settings) {}

  // `namespace_` counts for a query to the cluster that names none.
  Subscription follow(const tmpl::Query& query, const std::string& namespace_, Listener listener);

 private:
  struct Watch {
    std::map<uint64_t, Listener> listeners;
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
  Watches watches_;
  uint64_t last_listener_ = 0;
};

}  // namespace berth::client

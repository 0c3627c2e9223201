#include "client/supply/shared_watches.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "client/server_call.hpp"
#include "client/supply/timing.hpp"

namespace berth::client {
namespace {

constexpr Duration pause_without_index = 15s;
// A blocking query also returns when only something near it has changed, which may be all the time.
constexpr Duration pause_without_change = 50ms;

// With a question mark, so that more parameters can follow an ampersand.
std::string target_of(const tmpl::Query& query, const std::string& namespace_) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(query.path, '/')) {
    segments.push_back(percent_encode(segment));
  }
  std::map<std::string, std::string> defaults;
  if (query.source == tmpl::Source::cluster) defaults["namespace"] = namespace_;
  auto parameters = query.parameters;
  for (const auto& [name, value] : parameters) {
    defaults.erase(name);
  }
  parameters.insert(parameters.end(), defaults.begin(), defaults.end());
  std::ranges::sort(parameters);

  std::vector<std::string> pairs;
  for (const auto& [name, value] : parameters) {
    pairs.push_back(percent_encode(name) + "=" + percent_encode(value));
  }
  return join(segments, "/") + "?" + join(pairs, "&");
}

Result<IndexedAnswer> answer_in(Result<Response> response) {
  if (!response) return response.error();
  if (response->status != 200 && response->status != 404) {
    const ErrorKind kind = response->status >= 500 ? ErrorKind::unavailable : ErrorKind::invalid;
    return make_error(kind, "{}", trim(response->body));
  }
  const auto header = response->headers.find("X-Nomad-Index");
  const bool found = response->status == 200;
  IndexedAnswer indexed{{found, found ? std::move(response->body) : ""}};
  if (header != response->headers.end())
    indexed.index = static_cast<uint64_t>(std::max<int64_t>(parse_integer(header->second).value_or(1), 1));
  return indexed;
}

}  // namespace

Subscription SharedWatches::follow(const tmpl::Query& query, const std::string& namespace_, Listener listener,
                                   Freshness freshness) {
  const auto [watch, is_new] = watches_.try_emplace({query.source, target_of(query, namespace_)});
  const uint64_t id = ++last_listener_;
  watch->second.listeners.emplace(id, std::move(listener));
  if (freshness == Freshness::asked_anew) {
    watch->second.untold.insert(id);
    watch->second.index = 0;
  }
  if (is_new || freshness == Freshness::asked_anew) ask_after(0s, watch);

  auto greeting = std::make_shared<Subscription>(dependencies_.executor.after(0s, [watch, id] {
    if (watch->second.latest && !watch->second.untold.contains(id))
      watch->second.listeners.at(id)(*watch->second.latest);
  }));
  return Subscription([this, watch, id, greeting = std::move(greeting)] {
    *greeting = {};
    watch->second.listeners.erase(id);
    if (watch->second.listeners.empty()) watches_.erase(watch);
  });
}

void SharedWatches::ask_after(Duration pause, Watches::iterator watch) {
  watch->second.step = dependencies_.executor.after(pause, [this, watch] { ask(watch); });
}

void SharedWatches::ask(Watches::iterator watch) {
  const auto& [source, target] = watch->first;
  const auto done = [this, watch](Result<IndexedAnswer> outcome) { take(watch, std::move(outcome)); };
  if (source == tmpl::Source::cluster) {
    watch->second.step = ask_cluster(target, watch->second.index, done);
  } else if (dependencies_.consul_reader != nullptr) {
    watch->second.step = dependencies_.consul_reader->read(target, watch->second.index, done);
  } else {
    done(invalid("this node has no Consul"));
  }
}

Subscription SharedWatches::ask_cluster(const std::string& target, uint64_t index,
                                        std::function<void(Result<IndexedAnswer>)> done) {
  // call_server() gives up after 30 seconds of silence.
  Request request{.method = "GET", .target = fmt::format("{}&index={}&wait=20s", target, index)};
  return call_server(
      dependencies_.executor, server_, std::move(request),
      [done = std::move(done)](Result<Response> response) { done(answer_in(std::move(response))); });
}

void SharedWatches::take(Watches::iterator entry, Result<IndexedAnswer> outcome) {
  Watch& watch = entry->second;
  bool is_news = !watch.latest || watch.latest->ok() != outcome.ok();
  if (outcome) {
    is_news = is_news || ***watch.latest != outcome->answer;
    if (is_news) watch.latest = share(std::move(outcome->answer));
    watch.failures = 0;
    // An index that falls, as after a restore, would block until the old one is passed.
    watch.index = outcome->index < watch.index ? 0 : outcome->index;
    ask_after(outcome->index == 0 ? pause_without_index : is_news ? 0s : pause_without_change, entry);
  } else {
    is_news = is_news || watch.latest->error() != outcome.error();
    watch.latest = outcome.error();
    watch.index = 0;
    const bool is_cluster = entry->first.first == tmpl::Source::cluster;
    const Backoff& backoff = is_cluster ? settings_.cluster_retry : settings_.consul_retry;
    ask_after(pause_after_failures(++watch.failures, backoff, dependencies_.random), entry);
  }
  const std::set<uint64_t> untold = std::exchange(watch.untold, {});
  for (const auto& [id, listener] : watch.listeners) {
    if (is_news || untold.contains(id)) listener(*watch.latest);
  }
}

}  // namespace berth::client

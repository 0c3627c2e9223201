#include "client/leftovers.hpp"

#include <csignal>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"

namespace berth::client {
namespace {

constexpr Duration grace = 5s;

}  // namespace

void Leftovers::clear(const std::vector<drivers::Driver*>& drivers,
                      const std::set<std::string>& accounted_for, const std::function<void()>& all_gone) {
  for (drivers::Driver* driver : drivers) {
    for (const std::string& id : driver->known_runs()) {
      if (accounted_for.contains(id) || runs_.contains(id)) continue;
      log::warn("client: no stored allocation accounts for the {} run {}; ending it before any task starts",
                driver->name(), quote(id));
      auto ended = [this, driver, id, all_gone](const drivers::RunEnd&) {
        driver->forget(id);
        runs_.erase(id);
        if (runs_.empty()) all_gone();
      };
      runs_[id] = driver->adopt(id, {.started = [](Timestamp) {}, .ended = std::move(ended)});
      runs_[id]->stop(SIGTERM, grace);
    }
  }
}

}  // namespace berth::client

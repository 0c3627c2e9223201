#include "ordeal.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "convergence.hpp"
#include "saboteur.hpp"
#include "users.hpp"

namespace berth::sim {
namespace {

constexpr Duration look_interval = 1s;

Shape shape_of(Course course, uint64_t seed) {
  Shape shape{
      .machines = static_cast<int>(2 + (seed % 3)), .attaches = seed % 4 != 0, .stages = seed % 5 != 0};
  shape.lists = course == Course::restoring || seed % 11 > 3;
  shape.has_leases = course == Course::restoring ? seed % 7 < 3 : course != Course::unleased;
  if (course == Course::cluster) {
    shape.servers = 3;
    shape.machines = 5;
    shape.shares_agents = seed % 7 < 2;
  }
  return shape;
}

class Ordeal {
 public:
  Ordeal(Cluster& cluster, bool restores)
      : cluster_(cluster),
        restores_(restores),
        users_(cluster, restores),
        weather_(cluster),
        saboteur_(cluster, weather_, restores) {
    for (Machine& machine : cluster_.machines) {
      for (const JobPlan& plan : users_.plans()) {
        if (cluster_.one_in(3)) machine.host.stubborn.insert(plan.id);
      }
    }
  }

  void run() {
    for (const auto stage :
         {&Ordeal::suffer, &Ordeal::heal, &Ordeal::converge, &Ordeal::clear_up, &Ordeal::take_turns}) {
      if (is_sound()) (this->*stage)();
    }
  }

  Duration longest_wait{};

 private:
  bool is_sound() const { return cluster_.chronicle.violations.empty(); }

  void suffer() {
    const Duration end =
        cluster_.timeline.elapsed() + (least_time_under_faults * (cluster_.one_in(8) ? 3 : 1));
    // In a calm run, most failovers come to their end. In a wild one, little does.
    const uint64_t users_calm = cluster_.pick(std::vector<uint64_t>{2, 5, 12});
    const uint64_t faults_calm = cluster_.pick(std::vector<uint64_t>{3, 6, 12, 24});
    Duration next_silence = cluster_.timeline.elapsed() + cluster_.up_to(20s);
    for (const JobPlan& plan : users_.plans()) {
      users_.run(plan);
    }
    while (cluster_.timeline.elapsed() < end && is_sound()) {
      pass_time();
      if (cluster_.one_in(users_calm)) users_.act();
      if (cluster_.one_in(faults_calm)) saboteur_.strike();
      if (cluster_.timeline.elapsed() >= next_silence) {
        saboteur_.silence_holder();
        next_silence += 30s + cluster_.up_to(60s);
      }
      if (cluster_.one_in(faults_calm * 4)) weather_.change_outage();
      if (restores_ && cluster_.one_in(6)) save_or_restore();
    }
  }

  // Most callbacks are of idle timers. Waiting for news, and then counting callbacks, puts the next fault
  // between any two steps of a piece of work.
  void pass_time() {
    const auto news = [this] {
      ServerMachine* leader = cluster_.leader();
      return cluster_.provider.calls.size() +
             (leader != nullptr ? leader->server()->context().store.index() : 0);
    };
    const bool awaits_news = !cluster_.one_in(3);
    cluster_.run_until([&, known = news()] { return !is_sound() || (awaits_news && news() != known); },
                       cluster_.up_to(6s));
    for (uint64_t steps = cluster_.dice.below(40); steps > 0 && is_sound(); --steps) {
      cluster_.step();
    }
  }

  void save_or_restore() {
    ServerMachine* server = cluster_.leader();
    if (server == nullptr || server->agent.is_paused() || !server->storage || server->storage->fault) return;
    if (snapshots_.empty() || !cluster_.one_in(3)) {
      std::string file = cluster_.save();
      if (file.empty()) return;
      cluster_.chronicle.note("user", "save snapshot {}", snapshots_.size());
      return snapshots_.push_back(std::move(file));
    }
    const size_t number = cluster_.dice.below(snapshots_.size());
    const bool is_fresh = cluster_.one_in(2);
    cluster_.chronicle.note("user", "restore snapshot {}{}", number, is_fresh ? " on a fresh server" : "");
    cluster_.chronicle.count("a snapshot was restored");
    is_fresh ? cluster_.restore_on_fresh_server(snapshots_[number]) : cluster_.restore(snapshots_[number]);
  }

  void heal() {
    cluster_.chronicle.note("MEND", "everything");
    weather_.clear();
    saboteur_.heal();
    // Until requests that were held up have arrived or been given up.
    cluster_.run(20s);
  }

  // Gives up at the first broken rule.
  void await(std::string_view what, const std::function<std::vector<std::string>()>& amiss) {
    const Duration began = cluster_.timeline.elapsed();
    for (Duration waited{}; is_sound(); waited = cluster_.timeline.elapsed() - began) {
      const std::vector<std::string> found = amiss();
      longest_wait = std::max(longest_wait, waited);
      if (found.empty()) return;
      if (waited >= time_to_converge) return cluster_.chronicle.violation("{}: {}", what, join(found, "; "));
      cluster_.run(look_interval);
    }
  }

  // Users end their drains, and run a rolling job again, since a failed deployment rightly waits for them.
  void converge() {
    await("the cluster does not come back", [this] { return absentees(cluster_); });
    if (!is_sound()) return;
    users_.check_promises();
    for (const Machine& machine : cluster_.machines) {
      users_.insist(fmt::format("PUT /v1/node/{}/drain", machine.node_id()), R"({"MarkEligible":true})");
    }
    for (JobPlan plan : users_.plans()) {
      ++plan.version;
      if (plan.rolls) users_.insist("PUT /v1/jobs", registration_of(plan));
    }
    await("the jobs do not converge", [this] { return unsettled(cluster_); });
  }

  void clear_up() {
    for (const JobPlan& plan : users_.plans()) {
      users_.insist("DELETE /v1/job/" + plan.id + "?purge=true");
    }
    await("something is left over", [this] { return leftovers(cluster_); });
  }

  // All queue up at once. Each that runs is stopped, so nothing but a deadlock or a leak can keep one
  // waiting.
  void take_turns() {
    for (Machine& machine : cluster_.machines) {
      machine.host.stubborn.clear();
    }
    std::set<std::string> waiting;
    for (const JobPlan& plan : users_.plans()) {
      if (plan.volumes.empty()) continue;
      users_.insist("PUT /v1/jobs", registration_of(plan));
      waiting.insert(plan.id);
    }
    await("a job never gets its volume", [&] {
      for (const User& user : cluster_.users()) {
        if (waiting.erase(user.job_id) > 0) users_.insist("DELETE /v1/job/" + user.job_id);
      }
      return std::vector(waiting.begin(), waiting.end());
    });
    await("something is left over in the end", [this] { return leftovers(cluster_); });
  }

  Cluster& cluster_;
  bool restores_;
  Users users_;
  Weather weather_;
  Saboteur saboteur_;
  std::vector<std::string> snapshots_;
};

}  // namespace

Outcome run_ordeal(Course course, uint64_t seed, const Chronicle::Reader& reader) {
  Cluster cluster(seed, shape_of(course, seed), reader);
  const Subscription logging([] { log::set_sink(nullptr); });
  if (reader) {
    log::set_sink([&cluster](log::Level, std::string_view message) {
      cluster.chronicle.note(cluster.timeline.running()->name(), "{}", message);
    });
  }
  Ordeal ordeal(cluster, course == Course::restoring);
  ordeal.run();
  // An agent's own counters are added when it ends.
  std::ranges::for_each(cluster.machines, &Machine::kill_agent);
  return {cluster.chronicle.violations, cluster.timeline.elapsed(), ordeal.longest_wait,
          cluster.chronicle.tally};
}

}  // namespace berth::sim

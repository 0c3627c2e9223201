// The server's and the nodes' volume code together, under faults at random instants. One seed decides a whole
// run: BERTH_SIM_SEED replays one, and BERTH_SIM_RUNS sets how many are tried.
#include <cstdlib>
#include <set>
#include <span>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "cluster.hpp"

namespace berth::sim {
namespace {

using ::testing::IsEmpty;

const std::vector<JobPlan> all_plans = {
    {.id = "db"},
    {.id = "rival"},
    {.id = "both", .volumes = {"data", "logs"}},
    {.id = "alias", .volumes = {"same-disk"}},
    {.id = "backup", .volumes = {"logs", "data"}, .mode = "single-node-reader-only", .read_only = true},
    {.id = "pair", .volumes = {"logs"}, .mode = "single-node-multi-writer", .count = 2},
    {.id = "author", .volumes = {"shared"}, .mode = "multi-node-single-writer"},
    {.id = "editor", .volumes = {"shared"}, .mode = "multi-node-single-writer"},
    {.id = "readers", .volumes = {"shared"}, .mode = "multi-node-reader-only", .read_only = true, .count = 2},
    {.id = "crowd", .volumes = {"shared", "logs"}, .mode = "multi-node-multi-writer", .count = 3},
};

const std::vector<std::string> disconnect_blocks = {
    "",
    "disconnect {\nlost_after = \"2m\"\nreconcile = \"keep_replacement\"\n}",
    "",
    "disconnect { stop_on_client_after = \"15s\" }",
    "disconnect {\nlost_after = \"1h\"\nreconcile = \"keep_original\"\n}",
    "",
    "disconnect { replace = false }",
};

class Ordeal {
 public:
  Ordeal(uint64_t seed, bool with_leases, bool with_restores = false)
      : dice_(~seed),
        with_restores_(with_restores),
        cluster_(seed, with_leases && seed % 2 == 0 ? 4 : 3, seed % 4 != 0, seed % 5 != 0, with_leases),
        with_leases_(with_leases) {
    cluster_.add_volume("logs");
    cluster_.add_volume("shared");
    cluster_.add_volume("same-disk", "vol-data");
    cluster_.run(1s);
    // Every third run has only the jobs of the shared volume, where no attachment keeps writers apart.
    const std::span<const JobPlan> candidates =
        std::span(all_plans).last(seed % 3 == 0 ? 4 : all_plans.size());
    while (plans_.size() < 4) {
      const JobPlan& plan = pick(candidates);
      if (std::ranges::count(plans_, plan.id, &JobPlan::id) == 0) plans_.push_back(plan);
    }
    for (size_t number = 0; number < plans_.size(); ++number) {
      plans_[number].in_group = disconnect_blocks[(seed + number) % disconnect_blocks.size()];
    }
    for (Machine& machine : cluster_.machines) {
      machine.host.stubborn = {pick(plans_).id};
    }
    // Some runs have a sound plugin, so that the other faults meet work that is under way.
    const uint64_t one_in = pick(std::vector<uint64_t>{3, 8, 1000});
    cluster_.provider.fault_for = [this, one_in](const CallRecord& call) {
      const Fault fault = call.rpc == outage_.rpc ? outage_.fault : draw_fault(one_in);
      if (call.rpc == "ControllerUnpublishVolume" && fault.kind == Fault::Kind::pretended) {
        falsely_detached_.emplace(call.disk, call.machine);
      }
      return fault;
    };
  }

  void run() {
    constexpr int turns = 60;
    for (int turn = 0; turn < turns && cluster_.provider.violations.empty(); ++turn) {
      act_as_user();
      pass_time();
      if (dice_.below(8) == 0) change_outage();
      if (dice_.below(2) == 0) break_something();
      if (with_leases_ && dice_.below(3) == 0) outlast_leases();
      pass_time();
      if (dice_.below(2) == 0) mend_something();
      with_restores_ ? save_or_restore() : check_nothing_is_forgotten();
    }
    ASSERT_THAT(cluster_.provider.violations, IsEmpty()) << trace_;

    heal();
    stop_all();
    cluster_.run_until([this] { return cluster_.leftovers().empty(); }, 15min);
    ASSERT_THAT(cluster_.leftovers(), IsEmpty()) << trace_;
    every_job_gets_its_turn();
    ASSERT_THAT(cluster_.provider.violations, IsEmpty()) << trace_;
  }

  bool has_fenced_by_time = false;

 private:
  using DiskOnMachine = std::pair<std::string, std::string>;

  template <class Range>
  auto pick(Range&& range) -> decltype(*range.begin()) {
    return *(range.begin() + static_cast<ptrdiff_t>(dice_.below(range.size())));
  }

  void note(const std::string& what) {
    trace_ += fmt::format("{}: {}\n", format_duration(cluster_.executor.now() - began_), what);
  }

  Fault draw_fault(uint64_t one_in) {
    using enum Fault::Kind;
    using enum csi::Code;
    if (dice_.below(one_in) != 0) return {.delay = 1ms * dice_.below(20)};
    return {.kind = pick(std::vector{none, refused, denied, pretended, reply_lost, repeated}),
            .delay = pick(std::vector<Duration>{1ms, 300ms, 3s, 25s, 150s}),
            .code = pick(std::vector{internal, unavailable, deadline_exceeded, aborted, resource_exhausted})};
  }

  // One kind of call keeps failing, so that users and other faults meet a step that is being retried.
  void change_outage() {
    static const std::vector<std::string> rpcs = {"ControllerPublishVolume", "ControllerUnpublishVolume",
                                                  "NodeStageVolume",         "NodeUnstageVolume",
                                                  "NodePublishVolume",       "NodeUnpublishVolume"};
    outage_ = {outage_.rpc.empty() ? pick(rpcs) : "", draw_fault(1)};
    note(fmt::format("outage of {}, kind {}", quote(outage_.rpc), static_cast<int>(outage_.fault.kind)));
  }

  // Counting callbacks, not seconds, puts the next fault between any two steps of a piece of work.
  void pass_time() {
    if (dice_.below(4) == 0) return cluster_.run(1ms * dice_.below(dice_.below(3) == 0 ? 30'000 : 3000));
    for (uint64_t steps = dice_.below(150); steps > 0; --steps) {
      cluster_.step();
    }
  }

  void act_as_user() {
    JobPlan& plan = pick(plans_);
    const uint64_t choice = dice_.below(10);
    if (choice < 6) {
      if (choice < 3) plan.version = 3 - plan.version;
      note("run " + plan.id);
      return cluster_.submit(plan);
    }
    const std::string line =
        choice == 9 ? "PUT /v1/system/gc" : fmt::format("DELETE /v1/job/{}?purge={}", plan.id, choice == 8);
    note(line);
    cluster_.request(line);
  }

  // A fenced node that has lost its database, and has been purged, leaves its mounts to the operator.
  void reboot_those_with_unrecorded_mounts() {
    if (!with_leases_ || !cluster_.has_server()) return;
    for (Forgetful& one : std::exchange(forgetful_, {})) {
      // It may have joined again since it was purged, or collected.
      const Ref<Node> node = cluster_.state().find<Node>(one.machine->node_id());
      if (node && one.joined_at == 0) one.joined_at = node->create_index;
      node && node->create_index == one.joined_at ? forgetful_.push_back(one) : one.machine->power_off();
    }
  }

  void break_something() {
    reboot_those_with_unrecorded_mounts();
    Machine& machine = pick(cluster_.machines);
    const std::vector<std::pair<std::string, std::function<void()>>> faults = {
        {"kill the server", [&] { cluster_.kill_server(); }},
        {"restart the server", [&] { restart_server(); }},
        {"fail the server's disk", [&] { fail_disk(cluster_.storage ? &*cluster_.storage : nullptr); }},
        {"fail the disk of", [&] { fail_disk(machine.storage.get()); }},
        {"kill the agent of", [&] { machine.kill_agent(); }},
        {"restart the agent of", [&] { restart_agent(machine); }},
        {"restart the plugin of", [&] { machine.restart_plugin(); }},
        {"kill the plugin and mounts of", [&] { machine.kill_plugin_and_mounts(); }},
        {"lose the database of", [&] { lose_database(machine); }},
        {"power off", [&] { machine.power_off(); }},
        {"cut off", [&] { machine.cut_off(true); }},
        {"crash the tasks of", [&] { machine.crash_tasks(); }},
        {"purge", [&] { cluster_.request(fmt::format("PUT /v1/node/{}/purge", machine.node_id())); }},
    };
    const auto& [name, strike] = pick(faults);
    note(name + " " + machine.name());
    strike();
  }

  // A fence by time takes longer than most other faults last.
  void outlast_leases() {
    Machine& machine = pick(cluster_.machines);
    const std::vector<std::pair<std::string, std::function<void()>>> faults = {
        {"cut off", [&] { machine.cut_off(true); }},
        {"cut the server off from", [&] { machine.cut_off_from_server(); }},
        {"kill the agent of", [&] { machine.kill_agent(); }},
        {"change the latency of",
         [&] { machine.peer_latency = pick(std::vector<Duration>{1ms, 2s, 4900ms}); }},
    };
    const auto& [name, strike] = pick(faults);
    note(name + " " + machine.name() + ", and wait");
    strike();
    cluster_.run(1ms * dice_.below(30'000));
    if (dice_.below(2) == 0) break_something();
    cluster_.run(1ms * dice_.below(30'000));
    for (const Machine& each : cluster_.machines) {
      const Ref<NodeLease> lease =
          cluster_.has_server() ? cluster_.state().find<NodeLease>(each.node_id()) : nullptr;
      if (lease && lease->fences.contains("time")) has_fenced_by_time = true;
    }
  }

  // A mount that both a restore and its node have forgotten is left to the operator.
  void lose_database(Machine& machine) {
    if (with_restores_) return machine.kill_agent();
    machine.lose_database();
    forgetful_.push_back({&machine});
    reboot_those_with_unrecorded_mounts();
  }

  // A restore forgets attachments by its nature, so only the end of the run can show that they were found.
  void save_or_restore() {
    const uint64_t choice = dice_.below(16);
    if (choice > 3 || (choice == 0 && snapshots_.empty())) return;
    mend_server();
    if (choice > 0) {
      std::string file = cluster_.save();
      if (file.empty()) return;
      note(fmt::format("save {}", snapshots_.size()));
      return snapshots_.push_back(std::move(file));
    }
    const size_t number = dice_.below(snapshots_.size());
    const bool is_fresh = dice_.below(2) == 0;
    note(fmt::format("restore {}{}", number, is_fresh ? " on a fresh server" : ""));
    is_fresh ? cluster_.restore_on_fresh_server(snapshots_[number]) : cluster_.restore(snapshots_[number]);
    // Otherwise volumes would hold still for most of the run. The snapshot knows every machine.
    if (dice_.below(3) > 0) cluster_.run(1min);
  }

  void restart_server() {
    cluster_.kill_server();
    cluster_.start_server();
  }

  static void restart_agent(Machine& machine) {
    machine.kill_agent();
    machine.start_agent();
  }

  static void fail_disk(testing::FakeStorage* storage) {
    if (storage != nullptr) storage->fault = failure("disk full");
  }

  void mend_server() {
    cluster_.start_server();
    cluster_.storage->fault.reset();
    reboot_those_with_unrecorded_mounts();
  }

  static void mend(Machine& machine) {
    machine.start_agent();
    machine.cut_off(false);
    machine.storage->fault.reset();
  }

  // The operator is honest, and fences only a machine that is off. It stays off until the fence is stored.
  void mend_something() {
    mend_server();
    for (Machine& machine : cluster_.machines) {
      if (!machine.is_on() && dice_.below(2) == 0) {
        note("fence " + machine.name());
        if (cluster_.fence(machine)) cluster_.run(10ms);
      } else if (dice_.below(2) == 0) {
        note("mend " + machine.name());
        mend(machine);
      }
    }
  }

  // The end of a run would hide a forgotten attachment: a later one, or the provider's list, clears it up.
  void check_nothing_is_forgotten() {
    if (!cluster_.has_server()) return;
    std::set<DiskOnMachine> excused = falsely_detached_;
    for (const auto& [id, attachment] : cluster_.state().table<CsiAttachment>().rows()) {
      if (attachment->step == AttachStep::detached) continue;
      excused.emplace(attachment->external_id.text, attachment->external_node_id);
    }
    for (const auto& [disk, machines] : cluster_.provider.attached) {
      for (const std::string& machine : machines) {
        if (excused.contains({disk, machine})) continue;
        cluster_.provider.violations.push_back(
            fmt::format("{} is attached to {}, and the server has forgotten it", disk, machine));
      }
    }
  }

  void heal() {
    cluster_.provider.fault_for = [](const CallRecord&) { return Fault(); };
    mend_server();
    std::ranges::for_each(cluster_.machines, mend);
    cluster_.run(5s);
  }

  void stop_all() {
    for (const JobPlan& plan : plans_) {
      cluster_.request("DELETE /v1/job/" + plan.id + "?purge=true");
    }
    cluster_.run(1s);
  }

  // All queue up at once. Each that runs is stopped, so nothing but a deadlock or a leak can keep one
  // waiting.
  void every_job_gets_its_turn() {
    std::set<std::string> waiting;
    for (const JobPlan& plan : plans_) {
      cluster_.submit(plan);
      waiting.insert(plan.id);
    }
    while (!waiting.empty()) {
      const auto has_turn = [&](const User& user) { return waiting.contains(user.job_id); };
      ASSERT_TRUE(cluster_.run_until([&] { return std::ranges::any_of(cluster_.users(), has_turn); }, 10min))
          << *waiting.begin() << " is stuck\n"
          << join(cluster_.leftovers(), "\n") << "\n"
          << trace_;
      for (const User& user : cluster_.users()) {
        if (waiting.erase(user.job_id) > 0) cluster_.request("DELETE /v1/job/" + user.job_id);
      }
    }
    cluster_.run_until([this] { return cluster_.leftovers().empty(); }, 10min);
    ASSERT_THAT(cluster_.leftovers(), IsEmpty()) << trace_;
  }

  struct Forgetful {
    Machine* machine = nullptr;
    uint64_t joined_at = 0;
  };

  struct Outage {
    std::string rpc;
    Fault fault;
  };

  SeededRandom dice_;
  bool with_restores_;
  std::vector<std::string> snapshots_;
  Outage outage_;
  std::set<DiskOnMachine> falsely_detached_;
  Cluster cluster_;
  bool with_leases_;
  std::vector<Forgetful> forgetful_;
  Instant began_ = cluster_.executor.now();
  std::vector<JobPlan> plans_;
  std::string trace_;
};

uint64_t number_from(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : static_cast<uint64_t>(parse_integer(text).value_or(0));
}

TEST(RandomFaults, NoSecondWriterNoDetachUnderAMountAndNothingLeft) {
  const uint64_t first = number_from("BERTH_SIM_SEED", 1);
  const uint64_t runs = number_from("BERTH_SIM_RUNS", std::getenv("BERTH_SIM_SEED") == nullptr ? 40 : 1);
  for (uint64_t seed = first; seed < first + runs && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("BERTH_SIM_SEED={}", seed));
    Ordeal(seed, false).run();
  }
}

TEST(RandomFaults, NorWhenVolumesLeaveSilentNodesByThemselves) {
  const uint64_t first = number_from("BERTH_SIM_SEED", 1);
  const uint64_t runs = number_from("BERTH_SIM_RUNS", std::getenv("BERTH_SIM_SEED") == nullptr ? 20 : 1);
  uint64_t with_fences = 0;
  for (uint64_t seed = first; seed < first + runs && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("BERTH_SIM_SEED={}", seed));
    Ordeal ordeal(seed, true);
    ordeal.run();
    with_fences += ordeal.has_fenced_by_time ? 1 : 0;
  }
  EXPECT_GE(with_fences, runs / 4);
}

TEST(RandomFaults, NorWithRestoresOfOldSnapshots) {
  const uint64_t first = number_from("BERTH_SIM_SEED", 1);
  const uint64_t runs = number_from("BERTH_SIM_RUNS", std::getenv("BERTH_SIM_SEED") == nullptr ? 20 : 1);
  for (uint64_t seed = first; seed < first + runs && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("BERTH_SIM_SEED={}", seed));
    const bool with_leases = seed % 7 < 3;
    Ordeal(seed, with_leases, true).run();
  }
}

}  // namespace
}  // namespace berth::sim

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "simulator/convergence.hpp"

namespace berth::sim {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

inline constexpr std::string_view attach = "ControllerPublishVolume";
inline constexpr std::string_view detach = "ControllerUnpublishVolume";
inline constexpr std::string_view stage = "NodeStageVolume";
inline constexpr std::string_view unstage = "NodeUnstageVolume";
inline constexpr std::string_view publish = "NodePublishVolume";
inline constexpr std::string_view unpublish = "NodeUnpublishVolume";

// Two machines and the volume "data". Every test ends by checking that no rule was broken.
class VolumeTest : public ::testing::Test {
 protected:
  explicit VolumeTest(const Shape& shape = {}) : cluster(1, shape) {}

  void TearDown() override { EXPECT_THAT(cluster.chronicle.violations, IsEmpty()); }

  // Until lift(), and for so many calls at most.
  void inject(std::string_view rpc, Fault fault, int times = 1'000'000, const std::string& machine = "") {
    provider.fault_for = [=](const CallRecord& call) mutable {
      const bool is_hit = call.rpc == rpc && (machine.empty() || call.machine == machine) && times-- > 0;
      return is_hit ? fault : Fault();
    };
  }

  void lift() { inject("", {}); }

  bool runs(const std::vector<std::string>& who, Duration limit = 10s) {
    return cluster.run_until([&] { return cluster.who() == who; }, limit);
  }

  // Starts "db" on m1 without tying it there.
  void start_on_m1(const JobPlan& plan = {}) {
    const auto set_others = [this](std::string_view eligibility) {
      for (const Machine& other : cluster.machines) {
        if (&other == &m1) continue;
        cluster.request(fmt::format("PUT /v1/node/{}/eligibility", other.node_id()),
                        fmt::format(R"({{"Eligibility":"{}"}})", eligibility));
      }
    };
    set_others("ineligible");
    cluster.submit(plan);
    ASSERT_TRUE(runs({plan.id + "@m1"}));
    set_others("eligible");
    cluster.run(1s);
  }

  void stop(const std::string& job = "db") { cluster.request("DELETE /v1/job/" + job); }

  void expect_released(Duration limit = 1s) {
    cluster.run_until([&] { return volume_leftovers(cluster).empty(); }, limit);
    EXPECT_THAT(volume_leftovers(cluster), IsEmpty());
  }

  // The newest claim of the job.
  CsiClaim claim(const std::string& job = "db") {
    CsiClaim newest;
    for (const auto& [id, one] : cluster.state().table<CsiClaim>().rows()) {
      if (one->job_id == job && one->create_index >= newest.create_index) newest = *one;
    }
    return newest;
  }

  CsiAttachment attachment() {
    for (const auto& [id, one] : cluster.state().table<CsiAttachment>().rows()) {
      if (one->step != AttachStep::detached) return *one;
    }
    return {};
  }

  Allocation allocation(const std::string& job = "db") {
    return *cluster.state().find<Allocation>(claim(job).alloc_id);
  }

  // Of the job's newest allocation with a claim.
  std::string events(const std::string& job = "db") {
    std::string text;
    for (const TaskEvent& event : allocation(job).task_states->at(job).events) {
      text += event.display_message + "\n";
    }
    return text;
  }

  Cluster cluster;
  Provider& provider = cluster.provider;
  Machine& m1 = cluster.machine(1);
  Machine& m2 = cluster.machine(2);
};

}  // namespace berth::sim

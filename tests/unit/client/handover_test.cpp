#include <algorithm>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fakes.hpp"

namespace berth::client::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A disk is a string, and an archive is that string and a full stop.
class FakeTransfers final : public DiskTransfers {
 public:
  explicit FakeTransfers(Executor& executor) : executor_(executor) {}

  std::unique_ptr<Source> pack(const std::string& /*alloc_id*/, const Tasks& /*tasks*/) override {
    return nullptr;
  }

  std::unique_ptr<Sink> unpack(const std::string& alloc_id) override {
    held.erase(alloc_id);
    return std::make_unique<FakeSink>(*this, alloc_id);
  }

  void move(const std::string& from, const std::string& to, const Tasks& /*tasks*/, Done done) override {
    if (auto disk = (from == to ? held : disks).extract(from)) disks[to] = disk.mapped();
    executor_.post([done] { done({}); });
  }

  void discard(const std::string& alloc_id, Done done) override {
    held.erase(alloc_id);
    executor_.post([done] { done({}); });
  }

  std::map<std::string, std::string> disks;
  std::map<std::string, std::string> held;

 private:
  struct FakeSink final : Sink {
    FakeSink(FakeTransfers& transfers, std::string alloc_id) : owner(transfers), id(std::move(alloc_id)) {}
    void write(std::string piece, Done done) override {
      owner.held[id] += piece;
      owner.executor_.post(lifetime.guard([done] { done({}); }));
    }
    void finish(Done done) override {
      const Status whole = owner.held[id].ends_with('.') ? Status() : failure("incomplete");
      owner.executor_.post(lifetime.guard([done, whole] { done(whole); }));
    }

    FakeTransfers& owner;
    std::string id;
    Lifetime lifetime;
  };

  Executor& executor_;
};

struct DiskWorld : World {
  DiskWorld() {
    disk_transfers = &transfers;
    server.api = [this](const Request& request, const std::shared_ptr<Responder>& responder) {
      if (request.target.ends_with("/disk")) return responder->send({.body = claim});
      if (snapshot_status != 200) return responder->send({.status = snapshot_status});
      responder->begin({});
      responder->write("far ", [this, responder] {
        if (breaks_off) return responder->abort();
        responder->write("data.", [responder] { responder->end(); });
      });
    };
    EXPECT_TRUE(boot());
    run();
  }

  void place(const std::string& id, const std::string& previous, bool migrate = true) {
    const EphemeralDisk kept{.sticky = !migrate, .migrate = migrate};
    Allocation alloc = make_alloc(id, "service", {.tasks = {make_task()}, .ephemeral_disk = kept});
    alloc.previous_allocation = previous;
    server.assign(std::move(alloc));
  }

  void start_predecessor() {
    place("a1", "");
    run();
    transfers.disks["a1"] = "near data";
  }

  std::vector<std::string> story(const std::string& id) {
    std::vector<std::string> messages;
    for (const TaskEvent& event : task("main", id).events) {
      if (event.type == "Ephemeral Disk") messages.push_back(event.message);
    }
    return messages;
  }

  FakeTransfers transfers{executor};
  std::string claim = R"({"Awaited":true})";
  int snapshot_status = 200;
  bool breaks_off = false;
};

TEST(Handover, WaitsForThePredecessorAndSkipsOneThatNeverBegan) {
  DiskWorld world;
  world.host.stubborn = {"main"};
  world.start_predecessor();
  world.server.stop("a1");
  world.place("a2", "a1");
  world.run();
  EXPECT_THAT(world.story("a2"), ElementsAre(HasSubstr("Waiting for allocation a1")));
  world.server.stop("a2");
  world.place("a3", "a2");
  world.run();
  world.transfers.disks["a1"] += " and last words";
  EXPECT_EQ(world.status("a3"), ClientStatus::pending);

  world.run(10s);
  EXPECT_EQ(world.status("a3"), ClientStatus::running);
  EXPECT_EQ(world.transfers.disks["a3"], "near data and last words");
}

TEST(Handover, SkipsAPredecessorThatItsNodeNeverHeardOf) {
  for (const bool migrate : {true, false}) {
    DiskWorld world;
    world.start_predecessor();
    world.server.stop("a1");
    world.snapshot_status = 404;
    world.claim = R"({"Awaited":true,"Fallback":"a1"})";
    world.place("a3", "a2", migrate);
    world.run(10s);
    EXPECT_EQ(world.status("a3"), ClientStatus::running);
    EXPECT_EQ(world.transfers.disks["a3"], "near data");
  }
}

TEST(Handover, SurvivesACrashBetweenAnyTwoSteps) {
  for (const bool local : {true, false}) {
    bool more = true;
    for (int steps = 0; more; ++steps) {
      SCOPED_TRACE(fmt::format("{} after {} steps", local, steps));
      DiskWorld world;
      world.settings.gc_max_allocs = 0;
      if (local) {
        world.start_predecessor();
        world.server.stop("a1");
      }
      world.place("a2", "a1");
      for (int i = 0; i < steps && more; ++i) {
        more = world.executor.step() && world.status("a2") != ClientStatus::running;
      }
      world.crash();
      ASSERT_TRUE(world.boot());
      world.run(10s);
      ASSERT_EQ(world.status("a2"), ClientStatus::running);
      ASSERT_EQ(world.transfers.disks["a2"], local ? "near data" : "far data.");
      ASSERT_TRUE(world.transfers.held.empty());
    }
  }
}

TEST(Handover, WaitsForASilentNodeUntilItIsDown) {
  DiskWorld world;
  world.snapshot_status = 503;
  world.place("a2", "a1");
  world.run(1min);
  EXPECT_EQ(world.status("a2"), ClientStatus::pending);
  world.claim = R"({"NodeIsDown":true})";
  world.run(5s);
  EXPECT_EQ(world.status("a2"), ClientStatus::running);
  EXPECT_THAT(world.story("a2"), ElementsAre(HasSubstr("Waiting to reach"), HasSubstr("its node is down")));
}

TEST(Handover, ANewAgentDoesNotRepeatWhatItWaitsFor) {
  DiskWorld world;
  world.snapshot_status = 503;
  world.place("a2", "a1");
  world.run(5s);
  world.crash();
  ASSERT_TRUE(world.boot());
  world.run(5s);
  EXPECT_THAT(world.story("a2"), ElementsAre(HasSubstr("Waiting to reach")));
}

TEST(Handover, HalfACopyIsNeverUsed) {
  DiskWorld world;
  world.breaks_off = true;
  world.place("a2", "a1");
  world.run(10s);
  EXPECT_EQ(world.status("a2"), ClientStatus::running);
  EXPECT_THAT(world.story("a2").back(), HasSubstr("5 copies failed"));
  EXPECT_TRUE(world.transfers.disks.empty() && world.transfers.held.empty());
}

TEST(Handover, StickyAloneCopiesNothing) {
  DiskWorld world;
  world.place("a2", "a1", false);
  world.run();
  EXPECT_EQ(world.status("a2"), ClientStatus::running);
  EXPECT_THAT(world.story("a2"), ElementsAre(HasSubstr("migrate is off")));
}

TEST(Handover, AWantedDiskOutlastsTheNeedForRoom) {
  DiskWorld world;
  world.host.use_per_directory = {.bytes = 100};
  world.start_predecessor();
  world.server.stop("a1");
  world.client->collect_all([](const Status&) {});
  world.run(5min);
  EXPECT_EQ(world.client->disk_of("a1").kind, DiskStanding::Kind::ready);
  world.claim = R"({"Awaited":false})";
  world.run(2min);
  EXPECT_TRUE(world.host.directories.empty());
}

TEST(Handover, AReplacementThatHasYetToTakeOverLeavesTheDataWhereItIs) {
  DiskWorld world;
  world.start_predecessor();
  Allocation successor =
      make_alloc("a2", "service", {.tasks = {make_task()}, .ephemeral_disk = EphemeralDisk{.sticky = true}});
  successor.previous_allocation = "a1";
  successor.takeover = share(Takeover{.from = "a1"});
  world.server.assign(successor);
  world.server.stop("a1");
  world.run(10s);
  EXPECT_EQ(world.transfers.disks["a1"], "near data");

  successor.takeover.reset();
  world.server.assign(successor);
  world.run(10s);
  EXPECT_EQ(world.transfers.disks["a2"], "near data");
}

}  // namespace
}  // namespace berth::client::testing
